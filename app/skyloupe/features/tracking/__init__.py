"""Running trackers, scoring them, and finding why they fail."""
