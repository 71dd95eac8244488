"""The jobs that the window and the commands share, free of Qt."""
