"""Training a segmenter on a dataset's masks."""
