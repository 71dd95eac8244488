"""The neural networks: arrays in, arrays out. Internal to Skyloupe."""
