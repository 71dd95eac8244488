class ModelError(Exception):
    """Weights or a device cannot be used. The message is written for the user."""
