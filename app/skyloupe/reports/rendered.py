"""A figure that has been drawn. It is apart from the drawing, as matplotlib is slow to import."""

from dataclasses import dataclass

PNG_TAG = "Skyloupe figure"  # under "Software"; it tells a figure from a mask or a photo


@dataclass(frozen=True, slots=True)
class RenderedFigure:
    data: bytes  # of a PDF, SVG or PNG file
    missing: frozenset[str]  # characters that the figure's fonts lack
