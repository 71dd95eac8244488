"""What scoring and agreement share: sources of masks, lined up image by image."""
