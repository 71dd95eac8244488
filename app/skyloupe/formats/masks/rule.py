"""The rule that says which pixels of a mask image are targets. `docs/images-and-masks.md` has it.

Flat regions are labels, whatever their values. Shades are probabilities, unless they are only
the noise or the soft edges of flat regions.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from skyloupe.core.mask import Bitmap, Map
from skyloupe.core.translation import tr
from skyloupe.formats.masks import roles
from skyloupe.formats.masks.legend import Label, Legend, find_legend
from skyloupe.formats.masks.roles import BLACK, SMALL_NUMBERS, VOID, Labels, grey_label
from skyloupe.formats.masks.shades import SHARP, has_dark_plateau, is_shaded, sharp_regions
from skyloupe.formats.masks.stored import StoredMask, border_of, packed, read_stored
from skyloupe.media.decoding import ImageError
from skyloupe.media.raster import Values

MIDDLE = 128  # in a truth with shades, the values above it count, as in the field's benchmarks
VOC_PALETTE = np.array(
    [
        [sum((index >> 3 * bit + rgb & 1) << 7 - bit for bit in range(3)) for rgb in range(3)]
        for index in range(256)
    ],
    np.uint8,
)

_VOC_NUMBERS = {tuple(colour): number for number, colour in enumerate(VOC_PALETTE.tolist())}
_MOST_COLOURS = 5000
_BLANK = 8  # the most that JPEG changes an even background by
_WHITE = 240
_JPEG_SHARPNESS = 0.55
_DARK_COLOUR_SHARPNESS = 0.3  # JPEG stores colour at half the resolution, and coarsely
_NEARLY_GREY = 24  # the most by which the channels of a grey JPEG differ


@dataclass(frozen=True, slots=True, eq=False)
class MaskValues:
    """A mask image as the rule reads it."""

    targets: Bitmap
    ignored: Bitmap | None = None
    probabilities: Map | None = None  # if it has shades, which a prediction keeps
    grey: Values | None = None  # as stored, unless it is in colour
    labels: list[Label] = field(default_factory=list)  # of the targets
    positions: Values | None = None  # in `labels`, from 1; None if there is at most one
    is_jpeg: bool = False
    is_stack: bool = False  # whether the file has more pictures, which are not read
    unread_legend: Path | None = None  # one that was not understood, where it might have mattered
    has_guessed_background: bool = False  # it is not black, and no legend names it
    has_guessed_void: bool = False  # the grey 255 is ignored, and no legend says so

    def to_map(self) -> Map:
        if self.probabilities is None:
            return self.targets.view(np.uint8) * np.uint8(255)
        return self.probabilities


def interpret(path: Path, *, is_numbered: bool = False) -> MaskValues:
    """Reads a mask image. If it `is_numbered`, as a map of instances is, it has no shades."""
    stored = read_stored(path, keep_indices=is_numbered)
    is_grey = stored.values.ndim == 2 and stored.palette is None
    legend = find_legend(path)
    values = (_from_grey if is_grey else _from_colours)(path, stored, legend, is_numbered)
    ignored = stored.no_data
    if values.ignored is not None:
        ignored = values.ignored if ignored is None else ignored | values.ignored
    grey = stored.values if is_grey else None
    return replace(
        values, ignored=ignored, grey=grey, is_jpeg=stored.is_jpeg, is_stack=stored.is_stack
    )


def interpret_array(name: str, grey: Values) -> MaskValues:
    """Reads grey levels as it would their file, if that had no legend."""
    values = _from_grey(Path(name), StoredMask(grey), Legend({}), is_numbered=False)
    return replace(values, grey=grey)


def as_probabilities(path: Path, grey: Values) -> Map:
    """Grey levels as 8 bits, from fractions or from 8 or 16 bits."""
    if grey.dtype == np.uint8:
        return grey
    low, top = float(grey.min()), float(grey.max())
    is_float = grey.dtype.kind == "f"
    if not 0 <= low <= top <= (255 if is_float else 65535):
        text = tr("its values run from {low:g} to {top:g}, so are not probabilities")
        raise ImageError(path, text.format(low=low, top=top))
    scale = 255 if is_float and top <= 1 else 1 if top <= 255 else 1 / 257
    return np.asarray((grey * np.float32(scale)).round(), np.uint8)


def _from_grey(path: Path, stored: StoredMask, legend: Legend, is_numbered: bool) -> MaskValues:
    grey = stored.values
    if grey.dtype.kind == "f" and (grey != grey.round()).any():
        return _from_shades(path, stored)
    top, targets = int(grey.max()), grey != 0
    area = np.count_nonzero(targets)
    is_binary = area == (np.count_nonzero(grey == top) if top > 0 else 0)
    if is_binary and 2 * area <= grey.size and not legend:  # the usual case, which has to be quick
        return MaskValues(targets, labels=[grey_label(top)] if top else [])
    if grey.dtype in (np.uint8, np.uint16):
        levels, indices = np.arange(top + 1), grey
    else:
        levels, indices = np.unique(grey, return_inverse=True)
        indices = indices.astype(np.uint16)
    fewest_blends = 3 if top < SMALL_NUMBERS else 1
    if len(levels) > 65536 or (
        not (is_numbered or is_binary) and (stored.is_jpeg or is_shaded(indices, fewest_blends))
    ):
        return _from_shades(path, stored)
    numbers = {index: int(levels[index]) for index in _used(indices)}
    if not is_numbered and _is_noise_or_blank(grey, list(numbers.values()), legend):
        return _from_shades(path, stored)
    labels = {index: grey_label(number) for index, number in numbers.items()}
    return _from_labels(indices, labels, legend, has_usual_background=is_numbered)


def _used(indices: Values) -> list[int]:
    count = 256**indices.itemsize
    return list(np.flatnonzero(cv2.calcHist([indices], [0], None, [count], [0, count])).tolist())


def _is_noise_or_blank(grey: Values, numbers: list[int], legend: Legend) -> bool:
    """Whether levels that are not shades are no labels either."""
    if len(numbers) == 1:  # a map that is the same everywhere, unless a class fills the frame
        return numbers[0] not in (0, 1, 255, 65535) and not legend.name_of(grey_label(numbers[0]))
    between = [number for number in numbers if 0 < number < 255]
    if numbers[-1] != 255 or not between or any(8 < number < 247 for number in between):
        return False
    strays = ((grey > 0) & (grey < 255)).view(np.uint8)
    return between[-1] >= 247 or not cv2.erode(strays, np.ones((2, 2), np.uint8)).any()


def _from_shades(path: Path, stored: StoredMask) -> MaskValues:
    grey = stored.values
    shades = as_probabilities(path, grey)
    if grey.dtype.kind == "f" and grey.max() <= 1:
        return MaskValues(grey > 0.5, probabilities=shades)
    targets = grey > (MIDDLE if grey is shades or grey.max() <= 255 else MIDDLE << 8)
    top = shades.max()
    if stored.is_jpeg:  # its noise takes a level near the middle to both sides of that
        may_be_dark = _BLANK < top < _WHITE or has_dark_plateau(shades, MIDDLE, is_noisy=True)
    else:
        may_be_dark = top <= MIDDLE or has_dark_plateau(shades, MIDDLE, is_noisy=False)
    sharpness = _JPEG_SHARPNESS if stored.is_jpeg else SHARP
    if may_be_dark and (regions := sharp_regions(shades, sharpness)) is not None:
        return MaskValues(regions)
    return MaskValues(targets, probabilities=shades)


def _from_colours(path: Path, stored: StoredMask, legend: Legend, is_numbered: bool) -> MaskValues:
    indices, palette = stored.values, stored.palette
    if palette is not None:
        labels = {index: Label(index, tuple(palette[index].tolist())) for index in _used(indices)}
    elif not stored.is_jpeg and (counted := Image.fromarray(indices).getcolors(_MOST_COLOURS)):
        palette = np.array(sorted(colour for _, colour in counted), np.uint8)
        indices = np.searchsorted(packed(palette), packed(indices)).astype(np.uint16)
        colours = list(map(tuple, palette.tolist()))
        is_voc = all(colour in _VOC_NUMBERS for colour in colours)
        labels = {i: Label(_VOC_NUMBERS[x] if is_voc else None, x) for i, x in enumerate(colours)}
    else:
        return _from_shaded_colours(path, stored)
    brightness = palette.sum(axis=1, dtype=np.uint16)
    if not is_numbered and len(labels) > 4 and is_shaded(brightness[indices], 3):
        return _from_shaded_colours(path, replace(stored, values=palette[indices], palette=None))
    is_all_target = 0 not in labels and not palette[0].any()  # its black background is unused
    return _from_labels(indices, labels, legend, has_usual_background=is_numbered or is_all_target)


def _from_shaded_colours(path: Path, stored: StoredMask) -> MaskValues:
    rgb = stored.values
    brightest = _largest_channel(rgb)
    is_one_channel = sum(bool(rgb[..., channel].any()) for channel in range(3)) == 1
    if is_one_channel or (brightest - ~_largest_channel(~rgb)).max() <= _NEARLY_GREY:
        return _from_shades(path, replace(stored, values=brightest))
    background = np.median(border_of(rgb), axis=0)
    is_black = bool(background.max() <= _BLANK)
    regions = _regions_of_colour(cv2.absdiff(rgb, np.full_like(rgb, background)), is_black)
    if regions is None:
        raise ImageError(
            path,
            tr("in colour with shades, so a photo or a colour-mapped plot. Save masks in grey"),
        )
    return MaskValues(regions, has_guessed_background=not is_black)


def _regions_of_colour(difference: Values, is_on_black: bool) -> Bitmap | None:
    """The flat regions in an image's difference from its background. None if it has none."""
    strongest = _largest_channel(difference)
    if strongest.max() <= _BLANK:
        return np.zeros(strongest.shape, bool)
    # JPEG keeps the edges of brightness best, but blue has little of that.
    luma = cv2.cvtColor(difference, cv2.COLOR_RGB2GRAY)
    if luma.max() > 32 and (regions := sharp_regions(luma, _JPEG_SHARPNESS)) is not None:
        return regions
    is_dark = is_on_black and strongest.max() < _WHITE
    return sharp_regions(strongest, _DARK_COLOUR_SHARPNESS if is_dark else _JPEG_SHARPNESS)


def _largest_channel(rgb: Values) -> Values:
    return np.asarray(np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2]))


def _from_labels(
    indices: Values, labels: Labels, legend: Legend, *, has_usual_background: bool
) -> MaskValues:
    backgrounds = [index for index, label in labels.items() if legend.is_background(label)]
    background = None
    if not backgrounds:
        if has_usual_background or (legend and all(map(legend.name_of, labels.values()))):
            background = roles.usual_background(labels)
        else:
            background = roles.likely_background(indices, labels)
    others = {key: x for key, x in labels.items() if key != background and key not in backgrounds}
    voids = roles.voids(others, legend)
    targets = [index for index in others if index not in voids]
    table = np.zeros(max(labels) + 1, np.uint16)
    table[targets] = range(1, len(targets) + 1)
    positions = table[indices]
    return MaskValues(
        positions > 0,
        np.isin(indices, voids) if voids else None,
        labels=[labels[index] for index in targets],
        positions=positions if len(targets) > 1 else None,
        unread_legend=legend.unread if len(labels) > 2 else None,
        has_guessed_background=background is not None and labels[background].colour != BLACK,
        has_guessed_void=not legend and grey_label(VOID) in map(labels.get, voids),
    )
