"""The Masks workspace: predictions against a truth."""
