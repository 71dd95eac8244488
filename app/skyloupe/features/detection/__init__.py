"""Finding people with a segmenter: tiles, maps and detections."""
