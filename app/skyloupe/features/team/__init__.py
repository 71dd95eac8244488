"""Sharing the work among a team, on one folder or by packages."""
