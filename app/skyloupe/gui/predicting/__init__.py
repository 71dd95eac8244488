"""A segmenter in the window: its overlay, its controls and its training."""
