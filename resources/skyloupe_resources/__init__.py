"""Files that ship with Skyloupe."""
