"""Training a tracker on labelled video."""
