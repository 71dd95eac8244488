"""What scoring and agreement share: sources of masks, paired image by image."""
