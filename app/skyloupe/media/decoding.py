"""Opening and encoding images with our size limit and our errors."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from PIL import Image, UnidentifiedImageError

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.places import with_place
from skyloupe.core.translation import tr
from skyloupe.media.tiff import TiffImage

MAX_PIXELS = 250_000_000
MAX_MASK_PIXELS = 8 * MAX_PIXELS  # the boxes of one image's masks, together
SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp", ".avif"})
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "AVIF")
_TIFF_STARTS = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"

# Pillow warns from 89 MP, which cameras now exceed. Its refusal comes at twice this figure.
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS)


class ImageError(SkyloupeError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(with_place(path, cause))


@contextmanager
def open_image(path: Path, embedded: bytes | None = None) -> Iterator[Image.Image]:
    """Opens an image and reads its header. Errors inside the block become `ImageError`.

    `embedded` is an image that the file at `path` carries inside it.
    """
    limit = MAX_PIXELS // 10**6
    try:
        with (
            path.open("rb") if embedded is None else io.BytesIO(embedded) as file,
            _identify(file) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                text = tr(
                    "{size} is above the limit of {limit} megapixels. Cut it into tiles first"
                )
                size = f"{image.width} × {image.height}"
                raise ImageError(path, text.format(size=size, limit=limit))
            yield image
    except Image.DecompressionBombError as error:
        text = tr("far above the limit of {limit} megapixels. Cut it into tiles first")
        raise ImageError(path, text.format(limit=limit)) from error
    except UnidentifiedImageError as error:
        if embedded is not None:
            cause = tr("what it embeds is not a JPEG, PNG, TIFF, WebP, BMP or AVIF image")
        elif path.stat().st_size == 0:
            cause = tr("the file is empty")
        else:
            cause = tr("not a JPEG, PNG, TIFF, WebP, BMP or AVIF image")
        raise ImageError(path, cause) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        cause = cause_of(error)
        if "truncated" in cause.lower():  # Pillow's usual complaint, in one of several wordings
            cause = tr("image file is truncated")
        raise ImageError(path, tr("cannot be read ({cause})").format(cause=cause)) from error


def _identify(file: IO[bytes]) -> Image.Image:
    is_tiff = file.read(4) in _TIFF_STARTS
    file.seek(0)
    return TiffImage(file) if is_tiff else Image.open(file, formats=_FORMATS)


def encode_image(image: Image.Image, file_format: str, **options: Any) -> bytes:
    image.save(data := io.BytesIO(), file_format, **options)
    return data.getvalue()
