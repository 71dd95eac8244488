"""Annotators against each other, audits, and the queue of verdicts."""
