"""The networks that find people, with RGAM and without, and their training."""
