"""A dataset's figures, checks and card."""
