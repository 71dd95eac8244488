"""Blind second passes on a random sample."""
