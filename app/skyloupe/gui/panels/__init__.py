"""The canvas, tools and panels that stills and video frames share."""
