"""Carrying people through a flight or a video, and the review of what was carried."""
