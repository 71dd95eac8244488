"""Trackers: the built-in ones, plug-ins, and the process that runs them."""
