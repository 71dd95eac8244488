"""Training a segmenter from the window."""
