"""The jobs that the window, the commands and scripts share, free of Qt."""
