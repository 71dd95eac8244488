"""Trackers against a truth: their scores, their failures, and corrections to the truth."""
