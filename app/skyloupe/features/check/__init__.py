"""Finding the masks that are probably wrong, each with its doubt and plain reasons."""
