"""The Tracks workspace: video, its labels and trackers."""
