"""A segmenter's overlay in the window."""
