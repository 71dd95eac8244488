"""Detectors of people, from the hub or from a folder."""
