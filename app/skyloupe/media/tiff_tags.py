"""Copying a TIFF's first picture into a new file, without encoding it again."""

import io
from collections.abc import Mapping
from typing import Any

from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from PIL.TiffTags import LONG

from skyloupe.core.translation import tr
from skyloupe.media.raster import Raster
from skyloupe.media.tiff import GDAL_NO_DATA, TiffImage, as_value_error, encode_tiff

_LERC_PARAMETERS = 50674
_PICTURE_TAGS = frozenset(
    Tag[name]
    for name in """
        ImageWidth ImageLength BitsPerSample Compression PhotometricInterpretation FillOrder
        SamplesPerPixel RowsPerStrip PlanarConfiguration T4Options T6Options Predictor ColorMap
        TileWidth TileLength InkSet ExtraSamples SampleFormat JPEGTables YCbCrCoefficients
        YCbCrSubSampling YCbCrPositioning ReferenceBlackWhite InterColorProfile
    """.split()  # noqa: SIM905
) | {GDAL_NO_DATA, _LERC_PARAMETERS}
_HEADER_BYTES = 8


@as_value_error()
def with_only_picture_tags(data: bytes, added: Mapping[int, Any]) -> bytes:
    """The TIFF with only the tags that decoding needs, and the `added` ones."""
    with TiffImage(file := io.BytesIO(data)) as image:
        if image.has_rows_as_pages and isinstance(raster := image.decode(), Raster):
            return with_only_picture_tags(encode_tiff(raster), added)
        image.check_whole()
        # Pillow sees that a file is a BigTIFF only from a little-endian header.
        is_big = image.page.parent.is_bigtiff
        old = ImageFileDirectory_v2(b"II+\0" + data[4:16] if is_big else data[:8], prefix=data[:2])
        file.seek(image.page.offset)
        old.load(file)
    new = ImageFileDirectory_v2(prefix=old.prefix)
    for tag in _PICTURE_TAGS & old.keys():
        new.tagtype[tag], new[tag] = old.tagtype[tag], old[tag]
    new.update(added)
    tiled = Tag.TileOffsets in old
    starts = Tag.TileOffsets if tiled else Tag.StripOffsets
    sizes = Tag.TileByteCounts if tiled else Tag.StripByteCounts
    if starts not in old or sizes not in old or sum(old[sizes]) > len(data):
        raise ValueError(tr("the file is cut short or damaged"))
    pixels, offsets = bytearray(), []
    for start, size in zip(old[starts], old[sizes], strict=True):
        offsets.append(len(pixels))
        pixels += data[start : start + size]
    new.tagtype[starts] = new.tagtype[sizes] = LONG
    new[starts], new[sizes] = tuple(offsets), old[sizes]
    if tiled:  # Pillow itself moves only the strips' offsets past the tags
        first = _HEADER_BYTES + len(new.tobytes(_HEADER_BYTES))
        new[starts] = tuple(first + offset for offset in offsets)
    new.save(file := io.BytesIO())
    return file.getvalue() + pixels
