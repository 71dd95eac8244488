"""What the check has measured, kept so that it can resume.

The cache is in the user's own folder, since checking writes nothing into a dataset.
"""

import hashlib
from contextlib import suppress

import msgspec
import platformdirs

from skyloupe.core.files import write_atomically
from skyloupe.features.check.doubts import Reason

FOLDER = platformdirs.user_cache_path("skyloupe", appauthor=False) / "checks"
RULE_VERSION = 1  # raise it with any change to what is measured


class Assessment(msgspec.Struct):
    """The doubt that a mask raises on its own picture."""

    value: float
    reasons: tuple[Reason, ...]


class PictureRecord(msgspec.Struct):
    masks: dict[str, Assessment] = {}  # by the key of their doubt


class Cache:
    """One model's records, by the hash of their picture. A damaged one is measured again."""

    def __init__(self, model_identity: str) -> None:
        name = hashlib.sha256(f"{RULE_VERSION} {model_identity}".encode()).hexdigest()[:16]
        self._folder = FOLDER / name

    def read(self, picture: str) -> PictureRecord:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((self._folder / picture).read_bytes(), type=PictureRecord)
        return PictureRecord()

    def write(self, picture: str, record: PictureRecord) -> None:
        with suppress(OSError):
            write_atomically(self._folder / picture, msgspec.json.encode(record))
