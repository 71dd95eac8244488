"""Segment Anything, in this process or in a worker."""
