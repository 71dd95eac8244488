"""The hashes by which a model knows an image that it was trained on, under any name."""

import hashlib

from skyloupe.media.frame_origin import FrameOrigin
from skyloupe.media.picture import Fingerprint

_DIGITS = 16


def image_keys(image: Fingerprint, origin: FrameOrigin | None) -> set[str]:
    """A hash of its file, one of its pixels, and one of the video frame that it was taken from."""
    keys = {file_key(image.sha256), image.pixels_sha256[:_DIGITS]}
    if origin and origin.digest:
        keys.add(hashlib.sha256(f"{origin.digest} {origin.index}".encode()).hexdigest()[:_DIGITS])
    return keys - {""}


def file_key(sha256: str) -> str:
    return sha256[:_DIGITS]
