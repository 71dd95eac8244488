"""The Verify tab, in which a verifier goes through every mask."""
