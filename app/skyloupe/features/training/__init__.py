"""Training segmenters and trackers."""
