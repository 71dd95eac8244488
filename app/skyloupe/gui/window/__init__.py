"""The main window, which puts the workspaces together."""
