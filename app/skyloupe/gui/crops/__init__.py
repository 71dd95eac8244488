"""The grid of crops, in which many small targets are reviewed at once."""
