"""Comparing networks: each is trained alike with several seeds, and scored on the test part."""
