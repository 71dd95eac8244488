"""Networks that turn an image into a map of probabilities."""
