"""Trackers on thermal video."""
