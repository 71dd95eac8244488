"""Widgets, dialogs, background jobs and preferences that all of the window uses."""
