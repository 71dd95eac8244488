"""Scores, as plain functions. An undefined score is None, never zero."""
