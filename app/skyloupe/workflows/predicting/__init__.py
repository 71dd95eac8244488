"""Segmenters at work: tiles, maps for a folder, candidates, and training."""
