"""The pictures of an export: whole or in tiles, and upright whether or not a loader reads EXIF."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Self

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from skyloupe.core.box import Box
from skyloupe.core.files import write_output
from skyloupe.core.mask import Mask
from skyloupe.formats.annotations.labels import ImageLabels, Shape
from skyloupe.formats.splits import TILE_OF
from skyloupe.media.decoding import encode_image, open_image
from skyloupe.media.location import copy_without_location, harmless_exif, png_with_tags
from skyloupe.media.orientation import Orientation
from skyloupe.media.pixels import upright_pixels
from skyloupe.media.raster import Raster
from skyloupe.media.tags import gps_tags
from skyloupe.media.tiff import encode_tiff
from skyloupe.media.tiff_tags import with_only_picture_tags

# By content and in lower case, since many training loaders accept only `.jpg` and `.png`.
_SUFFIX_BY_FORMAT = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png"}
# XMP repeats the EXIF tag, and Pillow would turn an upright picture again by it.
_ORIENTATION = re.compile(rb'tiff:Orientation="\d"|<tiff:Orientation>\d</tiff:Orientation>')


def copy_picture(source: Path, target: Path, *, strip_location: bool) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    (copy_without_location if strip_location else shutil.copyfile)(source, target)


def write_whole(
    source: Path, folder: Path, stem: PurePosixPath, *, strip_location: bool
) -> PurePosixPath:
    """A turned image is saved again without loss, as is an AVIF, which few loaders read."""
    with open_image(source) as opened:
        suffix = _SUFFIX_BY_FORMAT.get(opened.format or "", source.suffix.lower())
        is_avif = opened.format == "AVIF"
    if is_avif or Orientation.of(source).is_turned:
        return _Upright.read(source, strip_location).save(folder, stem)
    copy_picture(source, folder / f"{stem}{suffix}", strip_location=strip_location)
    return PurePosixPath(f"{stem}{suffix}")


def write_tiles(
    source: Path | None,
    folder: Path,
    stem: PurePosixPath,
    labels: ImageLabels,
    side: int,
    overlap: int,
    *,
    strip_location: bool,
) -> Iterator[tuple[PurePosixPath, ImageLabels]]:
    upright = _Upright.read(source, strip_location) if source else None
    for tile in _tiles(labels.frame, side, overlap):
        name = PurePosixPath(f"{stem}_x{tile.left}_y{tile.top}.png")
        if upright:
            name = upright.crop(tile).save(folder, name.with_suffix(""))
        near = (shape for shape in labels.shapes if shape.mask.box.overlap(tile))
        shapes = [Shape(class_name, Mask(mask.within(tile))) for class_name, mask in near]
        yield (
            name,
            replace(
                labels,
                frame=Box.of_size(tile.width, tile.height),
                shapes=[shape for shape in shapes if shape.mask],
                attributes={**labels.attributes, TILE_OF: str(stem)},
            ),
        )


def _tiles(frame: Box, side: int, overlap: int) -> list[Box]:
    """The last of each row and column moves back, so that all have one size."""

    def starts(length: int) -> list[int]:
        return [*range(0, length - side, side - overlap), max(0, length - side)]

    return [
        Box(left, top, min(left + side, frame.right), min(top + side, frame.bottom))
        for top in starts(frame.height)
        for left in starts(frame.width)
    ]


@dataclass(frozen=True, slots=True)
class _Upright:
    """A picture's pixels, turned as EXIF says, and just the tags that may be saved with them."""

    pixels: Image.Image | Raster
    exif: Image.Exif
    xmp: bytes
    icc_profile: bytes | None

    @classmethod
    def read(cls, source: Path, strip_location: bool) -> Self:
        with open_image(source) as image:
            exif, position = harmless_exif(image), {} if strip_location else gps_tags(image)
            pixels = upright_pixels(image)
            xmp = b"" if strip_location else image.info.get("xmp", b"")
            exif.pop(ExifTags.Base.Orientation, None)
            if position:
                exif[ExifTags.IFD.GPSInfo] = position
            pixels = pixels if isinstance(pixels, Raster) else pixels.copy()
            return cls(pixels, exif, _ORIENTATION.sub(b"", xmp), image.info.get("icc_profile"))

    def crop(self, box: Box) -> Self:
        if isinstance(self.pixels, Raster):
            return replace(self, pixels=self.pixels.rearranged(lambda values: values[box.slices]))
        return replace(self, pixels=self.pixels.crop((box.left, box.top, box.right, box.bottom)))

    def save(self, folder: Path, stem: PurePosixPath) -> PurePosixPath:
        """Saves a PNG if that can hold the values, and otherwise a TIFF."""
        pixels, is_png = self.pixels, _fits_png(self.pixels)
        if isinstance(pixels, Image.Image):
            kind = "PNG" if is_png else "TIFF"
            data = encode_image(pixels, kind, compress_level=3, icc_profile=self.icc_profile)
        elif is_png:
            data = bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels.samples), level=3))
        else:
            data = encode_tiff(pixels)
        name = PurePosixPath(f"{stem}{'.png' if is_png else '.tif'}")
        if is_png:
            data = png_with_tags(data, self.exif, self.xmp)
        else:
            xmp = {int(ExifTags.Base.XMLPacket): self.xmp} if self.xmp else {}
            data = with_only_picture_tags(data, {**self.exif, **xmp})
        write_output(folder / name, data)
        return name


def _fits_png(pixels: Image.Image | Raster) -> bool:
    if isinstance(pixels, Image.Image):
        return pixels.mode not in ("CMYK", "YCbCr", "LAB")
    is_plain = pixels.no_data is None and not pixels.min_is_white
    return is_plain and pixels.bands.dtype == np.uint16 and pixels.bands.shape[2] in (1, 3)
