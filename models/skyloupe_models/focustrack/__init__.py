"""FocusTrack as published, and its small relative."""
