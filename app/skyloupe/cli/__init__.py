"""Thin commands over the features."""
