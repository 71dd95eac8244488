"""A generated sample project: terrain, partly hidden people, and their true masks."""
