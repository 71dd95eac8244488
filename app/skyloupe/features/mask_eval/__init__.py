"""Scoring predicted masks against a truth."""
