"""Reading and writing the first picture of a TIFF with tifffile."""

import io
import json
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

import numpy as np
import tifffile
from PIL import Image, ImageFile
from PIL.ExifTags import Base as Tag
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from skyloupe.core.translation import tr
from skyloupe.media.raster import Raster, Values

MAX_BYTES = 2_000_000_000  # of all bands, decoded
GDAL_NO_DATA = 42113
_MOST_BANDS_IN_ROWS = 16
_JPEG = COMPRESSION.JPEG, COMPRESSION.OJPEG
_MODES: dict[int, str] = {
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "YCbCr",
    PHOTOMETRIC.CIELAB: "LAB",
}
_DAMAGE = RuntimeError, ArithmeticError, LookupError, TypeError, AttributeError, ImportError

# It warns of tags that we do not use, and what matters is raised.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


class TiffImage(ImageFile.ImageFile):
    """A TIFF's size as stored and its tags, in Pillow's terms. `decode` gives its pixels.

    Pillow's own reader refuses many layouts, and garbles some others.
    """

    format = "TIFF"

    def _open(self) -> None:
        with as_value_error():
            self._file = tifffile.TiffFile(cast(IO[bytes], self.fp))
            self.page = page = self._file.pages.first
            shape = self._shape_of_rows_as_pages()
            self.has_rows_as_pages = shape is not None
            height, width, bands = shape or (*page.shaped[2:4], page.samplesperpixel)
            self._size, self._mode, self._bands = (int(width), int(height)), "L", int(bands)
            self._values_to_decode = max(math.prod(shape or page.shaped), math.prod(page.chunks))
            self.min_is_white = page.tags.valueof(Tag.PhotometricInterpretation) == 0
            self.is_lossy = page.compression in _JPEG
            for key, tag in (("xmp", Tag.XMLPacket), ("icc_profile", Tag.InterColorProfile)):
                if isinstance(value := page.tags.valueof(tag), bytes):
                    self.info[key] = value

    def _shape_of_rows_as_pages(self) -> tuple[int, int, int] | None:
        """By default, tifffile and scikit-image write an array of bands with a page per row."""
        with suppress(ValueError, TypeError, KeyError):
            height, width, bands = json.loads(self.page.shaped_description or "")["shape"]
            is_few = bands <= _MOST_BANDS_IN_ROWS < min(height, width)
            return (height, width, bands) if is_few and self.page.shape == (width, bands) else None
        return None

    @property
    def is_stack(self) -> bool:
        """Whether another picture follows, and not an overview or a mask of transparency."""
        with suppress(ValueError), as_value_error():  # as where there is no second page
            second = self._file.pages[1].aspage()
            is_alike = second.shape == self.page.shape and not second.is_mask
            return is_alike and not self.has_rows_as_pages
        return False

    @property
    def no_data(self) -> float | None:
        with suppress(ValueError):
            return float(str(self.page.tags.valueof(GDAL_NO_DATA)).replace(",", "."))
        return None

    def getexif(self) -> Image.Exif:
        exif = Image.Exif()
        exif.bigtiff, exif.endian = self._file.is_bigtiff, self._file.byteorder
        if exif.bigtiff and exif.endian == ">":  # which Pillow takes for a plain TIFF
            exif.update({x.code: x.value for x in self.page.tags if not isinstance(x.value, dict)})
        else:
            exif.load_from_fp(cast(IO[bytes], self.fp), self.page.offset)
        return exif

    def decode(self) -> Image.Image | Raster:
        """The pixels as stored: an image if they are 8-bit grey or colours, else a raster."""
        page, samples = self.page, self._samples()
        mode = _MODES.get(page.photometric, "L")
        if mode == "YCbCr" and self.is_lossy:
            mode = "RGB"  # the decoder has converted it
        bands, alpha = self._split_alpha(samples, Image.getmodebands(mode))
        if samples.dtype != np.uint8 or bands.shape[2] != Image.getmodebands(mode):
            return Raster(bands, alpha, self.no_data, self.min_is_white)
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            image = Image.fromarray(bands[..., 0])
            image.putpalette((page.colormap.T >> 8).astype(np.uint8).tobytes())
            return image
        if page.bitspersample < 8:
            bands = bands * np.uint8(255 // (2**page.bitspersample - 1))
        if mode == "RGB" and alpha is not None and page.extrasamples == (EXTRASAMPLE.ASSOCALPHA,):
            return Image.frombytes("RGBA", self.size, samples.tobytes(), "raw", "RGBa")
        image = Image.frombytes(mode, self.size, (~bands if self.min_is_white else bands).tobytes())
        if alpha is not None and mode in ("L", "RGB"):
            image.putalpha(Image.fromarray(alpha))
        return image

    def _samples(self) -> Values:
        """All the values, indexed [row, column, sample]."""
        page = self.page
        if page.dtype is None or page.dtype.kind not in "buif":
            raise ValueError(tr("its values are not real numbers"))
        if self._values_to_decode * page.dtype.itemsize > MAX_BYTES:
            text = tr("its bands are above the limit of {limit} GB together")
            raise ValueError(text.format(limit=MAX_BYTES // 10**9))
        with as_value_error():
            self.check_whole()
            if self.has_rows_as_pages:
                values = self._file.asarray()
            else:  # planes, depth, rows, columns and samples, of which the first or the last is 1
                values = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, 2)
        values = values.reshape(self.height, self.width, self._bands)
        return values.astype(np.uint8) if values.dtype == bool else values

    def check_whole(self) -> None:
        """Raises if pixels are missing, which tifffile would fill with zeros."""
        page = self.page
        ends = [a + b for a, b in zip(page.dataoffsets, page.databytecounts, strict=False)]
        if len(ends) < math.prod(page.chunked) or max(ends) > self._file.filehandle.size:
            raise ValueError(tr("the file is cut short or damaged"))

    def _split_alpha(self, samples: Values, colours: int) -> tuple[Values, Values | None]:
        last, extra = samples[..., -1], self.page.extrasamples
        if samples.shape[2] <= colours:
            return samples, None
        is_alpha = extra[-1] != EXTRASAMPLE.UNSPECIFIED if extra else not self.has_rows_as_pages
        if not is_alpha and samples.shape[2] == 2:  # an alpha that its writer did not declare
            is_alpha = (top := last.max()) > 0 and ((last == 0) | (last == top)).all()
        return (samples[..., :-1], last) if is_alpha else (samples, None)


def encode_tiff(raster: Raster) -> bytes:
    """A TIFF of the raster's values, with no tags but those that say how to read them."""
    bands, samples = raster.bands.shape[2], raster.samples
    grey = PHOTOMETRIC.MINISWHITE if raster.min_is_white else PHOTOMETRIC.MINISBLACK
    is_rgb = bands >= 3 and not raster.min_is_white
    extra = [EXTRASAMPLE.UNSPECIFIED] * (bands - (3 if is_rgb else 1))
    extra += [EXTRASAMPLE.UNASSALPHA] * (raster.alpha is not None)
    no_data = (GDAL_NO_DATA, "s", 0, f"{raster.no_data or 0:.17g}", False)
    tifffile.imwrite(
        file := io.BytesIO(),
        samples if samples.shape[2] > 1 else samples[..., 0],
        photometric=PHOTOMETRIC.RGB if is_rgb else grey,
        planarconfig="contig" if samples.shape[2] > 1 else None,
        extrasamples=extra or None,
        compression="zlib",
        metadata=None,
        extratags=[] if raster.no_data is None else [no_data],
    )
    return file.getvalue()


@contextmanager
def as_value_error() -> Iterator[None]:
    """Each codec has an error type of its own, and damaged tags raise almost any other."""
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(tr("a damaged or unusual TIFF: {cause}").format(cause=error)) from error
