"""Widgets that show an image with masks over it."""
