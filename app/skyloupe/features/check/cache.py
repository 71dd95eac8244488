"""What the check has measured, kept so that it can resume.

The cache is in the user's own folder, since checking writes nothing into a dataset.
"""

import hashlib
from contextlib import suppress

import msgspec

from skyloupe.core.files import write_atomically
from skyloupe.core.user_folders import user_cache_folder
from skyloupe.features.check.doubts import Suspicion

FOLDER = user_cache_folder() / "checks"
RULE_VERSION = 3  # raise it with any change to what is measured, or to how that is weighed

_Row = tuple[float, float, float]


class PictureRecord(msgspec.Struct):
    masks: dict[str, Suspicion] = {}  # by a hash of the mask and of those near it
    motions: dict[str, tuple[_Row, _Row, _Row] | None] = {}  # from the picture with that hash


class Cache:
    """One model's records, by the hash of their picture. A damaged one is measured again."""

    def __init__(self, model_identity: str) -> None:
        name = hashlib.sha256(f"{RULE_VERSION} {model_identity}".encode()).hexdigest()[:16]
        self._folder = FOLDER / name
        self._unsaved: dict[str, PictureRecord] = {}  # so that a full disk does not stop a check

    def read(self, picture: str) -> PictureRecord | None:
        if picture not in self._unsaved:
            with suppress(OSError, msgspec.DecodeError):
                data = (self._folder / picture).read_bytes()
                return msgspec.json.decode(data, type=PictureRecord)
        return self._unsaved.get(picture)

    def add(self, picture: str, new: PictureRecord) -> None:
        old = self.read(picture) or PictureRecord()
        record = PictureRecord(old.masks | new.masks, old.motions | new.motions)
        self._unsaved[picture] = record
        with suppress(OSError):
            write_atomically(self._folder / picture, msgspec.json.encode(record))
            self._unsaved.pop(picture, None)
