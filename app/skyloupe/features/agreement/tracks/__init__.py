"""Agreement between annotators' tracks on video."""
