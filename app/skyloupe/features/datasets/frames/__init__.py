"""Taking still frames from video."""
