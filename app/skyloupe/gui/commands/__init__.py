"""The window's commands, their keys, and the ways to find them."""
