"""Reading one image from a layer that may not list it, or may not know its size."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.features.comparison.layers import Layer, LayerMask
from skyloupe.features.comparison.rows import Row
from skyloupe.formats.annotations.labels import UnknownSizeError
from skyloupe.media.picture import read_frame


def read_layer(row: Row, layer: Layer, frame: Callable[[], Box]) -> LayerMask:
    """One layer's masks of an image. `frame` is called only if the layer lacks the size."""
    if layer.omits_empty and layer not in row.entries:
        return layer.read_empty(frame())
    entry = row.entry(layer)
    try:
        return layer.read(entry)
    except UnknownSizeError:
        return layer.read_within(entry, frame())


def frame_of(row: Row, layers: Sequence[Layer]) -> Box:
    """The size of a row's image, from its file or else from the first layer that knows it."""
    if row.picture:
        return read_frame(row.picture)
    problem: SkyloupeError | None = None
    for layer in (x for x in layers if x in row.entries):
        try:
            with suppress(UnknownSizeError):
                if found := layer.read_map(row.entry(layer)):
                    return Box.of_size(*found[0].shape[::-1])
                return layer.read(row.entry(layer)).frame
        except SkyloupeError as error:
            problem = problem or error
    first = next(iter(row.entries))
    text = tr(
        "{place}: its image is missing, and no file gives its size. Put the images beside the "
        "labels, or in a folder named images next to them."
    )
    raise problem or SkyloupeError(text.format(place=first.place(row.name)))
