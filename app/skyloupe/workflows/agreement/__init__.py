"""Annotators against each other, and the verdicts that settle their differences."""
