"""Carrying a label to other frames."""
