"""Video sequences with their labels, corrections and tracker runs."""
