"""Writing a dataset in another format, or into a project."""
