"""Finding, reading and displaying images."""
