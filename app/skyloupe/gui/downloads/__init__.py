"""Downloading models, and bringing them from a pack or a folder."""
