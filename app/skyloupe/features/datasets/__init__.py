"""Building a dataset, from flight video to a published set."""
