"""Segment Anything, versions 1 and 2, at any input size."""
