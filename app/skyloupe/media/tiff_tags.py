"""Copying a TIFF's first picture into a new file, without encoding it again."""

import io

from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from PIL.TiffTags import LONG

_PICTURE_TAGS = frozenset(
    Tag[name]
    for name in """
        ImageWidth ImageLength BitsPerSample Compression PhotometricInterpretation FillOrder
        SamplesPerPixel RowsPerStrip PlanarConfiguration T4Options T6Options Predictor ColorMap
        TileWidth TileLength InkSet ExtraSamples SampleFormat JPEGTables YCbCrCoefficients
        YCbCrSubSampling YCbCrPositioning ReferenceBlackWhite InterColorProfile
    """.split()  # noqa: SIM905
) | {42113}  # GDAL's value for "no data"
_HEADER_BYTES = 8


def with_only_picture_tags(data: bytes, exif: bytes) -> bytes:
    """The TIFF with only the tags that decoding needs, and those in `exif`."""
    with Image.open(io.BytesIO(data), formats=["TIFF"]) as image:
        old: ImageFileDirectory_v2 = image.tag_v2  # type: ignore[attr-defined]
        new, added = ImageFileDirectory_v2(prefix=old.prefix), Image.Exif()
        for tag in _PICTURE_TAGS & old.keys():
            new.tagtype[tag], new[tag] = old.tagtype[tag], old[tag]
    added.load(exif)
    new.update(added)
    tiled = Tag.TileOffsets in old
    starts = Tag.TileOffsets if tiled else Tag.StripOffsets
    sizes = Tag.TileByteCounts if tiled else Tag.StripByteCounts
    if sizes not in old or sum(old[sizes]) > len(data):
        raise ValueError("the file is cut short or damaged")
    pixels, offsets = bytearray(), []
    for start, size in zip(old[starts], old[sizes], strict=True):
        if start + size > len(data):
            raise ValueError("the file is cut short or damaged")
        offsets.append(len(pixels))
        pixels += data[start : start + size]
    new.tagtype[starts] = new.tagtype[sizes] = LONG
    new[starts], new[sizes] = tuple(offsets), old[sizes]
    if tiled:  # Pillow itself moves only the strips' offsets past the tags
        first = _HEADER_BYTES + len(new.tobytes(_HEADER_BYTES))
        new[starts] = tuple(first + offset for offset in offsets)
    file = io.BytesIO()
    new.save(file)
    return file.getvalue() + pixels
