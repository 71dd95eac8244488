"""Prompted masks of small targets, from SAM on a crop round the prompt."""
