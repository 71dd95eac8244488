"""Predictions against a truth."""
