"""SAM in the window."""
