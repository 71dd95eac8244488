"""Pairs of a template and a search crop to train on."""
