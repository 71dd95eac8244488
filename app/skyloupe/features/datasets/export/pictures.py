"""The pictures of an export: whole or in tiles, and upright whether or not a loader reads EXIF."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.formats.annotations.labels import ImageLabels, Shape
from skyloupe.media.decoding import open_image
from skyloupe.media.location import copy_without_location, harmless_exif
from skyloupe.media.orientation import Orientation
from skyloupe.media.tags import gps_tags

TILE_OF = "tile of"  # the attribute that keeps an image's tiles in one split

# By content and in lower case, since many training loaders accept only `.jpg` and `.png`.
_SUFFIX_BY_FORMAT = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png"}


def copy_picture(source: Path, target: Path, *, strip_location: bool) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    (copy_without_location if strip_location else shutil.copyfile)(source, target)


def write_whole(
    source: Path, folder: Path, stem: PurePosixPath, *, strip_location: bool
) -> PurePosixPath:
    """A turned image is saved as PNG, which spares it a second loss."""
    with open_image(source) as opened:
        suffix = _SUFFIX_BY_FORMAT.get(opened.format or "", source.suffix.lower())
        upright = _upright(opened, strip_location) if Orientation.of(source).is_turned else None
    if upright:
        return _save(upright, folder, stem)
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
    upright = None
    if source:
        with open_image(source) as opened:
            upright = _upright(opened, strip_location)
    for tile in _tiles(labels.frame, side, overlap):
        name = PurePosixPath(f"{stem}_x{tile.left}_y{tile.top}.png")
        if upright:
            crop = upright.crop((tile.left, tile.top, tile.right, tile.bottom))
            name = _save(crop, folder, name.with_suffix(""))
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


def _upright(image: Image.Image, strip_location: bool) -> Image.Image:
    """The pixels, turned as EXIF says. Its `info` holds just what may be saved with them."""
    exif, position = harmless_exif(image), {} if strip_location else gps_tags(image)
    exif.pop(ExifTags.Base.Orientation, None)
    if position:
        exif[ExifTags.IFD.GPSInfo] = position
    upright = ImageOps.exif_transpose(image)
    kept = {"icc_profile", "transparency", *([] if strip_location else ["xmp"])}
    upright.info = {key: value for key, value in upright.info.items() if key in kept}
    upright.info["exif"] = exif.tobytes() if exif else b""
    return upright


def _save(image: Image.Image, folder: Path, stem: PurePosixPath) -> PurePosixPath:
    fits_png = image.mode not in ("I", "F", "CMYK")
    name = PurePosixPath(f"{stem}{'.png' if fits_png else '.tif'}")
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    text = PngImagePlugin.PngInfo()
    if xmp := image.info.get("xmp"):
        text.add_itxt("XML:com.adobe.xmp", xmp)
    image.save(folder / name, compress_level=3, exif=image.info["exif"], pnginfo=text)
    return name
