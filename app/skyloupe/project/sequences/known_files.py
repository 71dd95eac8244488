"""Where this user keeps certain files, found by their content.

It is kept in the user's own folder, since a path holds their name and results are passed on.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_atomically
from skyloupe.core.user_folders import user_state_folder
from skyloupe.media.picture import sha256_of


class KnownFiles:
    """One small note for each file, so that programs which run at once need no lock."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def add(self, path: Path) -> None:
        """Failing is harmless: the user is then asked for the file, or for another name."""
        with suppress(OSError, SkyloupeError):
            write_atomically(self._note(path), os.fsencode(path.resolve()))

    def holds(self, path: Path) -> bool:
        """Whether it was added, and has not changed since."""
        with suppress(OSError, SkyloupeError):
            return path.is_file() and self._note(path).exists()
        return False

    def places(self, sha256: str) -> list[Path]:
        """Where files with this content were. They may since have changed or gone."""
        with suppress(OSError, ValueError):
            notes = sorted(notes_folder(self._kind, sha256).glob("[!.]*"))
            return [Path(os.fsdecode(note.read_bytes())) for note in notes]
        return []

    def _note(self, path: Path) -> Path:
        return notes_folder(self._kind, sha256_of(path)) / short_hash(os.fsencode(path.resolve()))


def notes_folder(kind: str, key: str) -> Path:
    return user_state_folder() / "known-files" / kind / short_hash(key.encode())


def short_hash(name: bytes) -> str:
    return hashlib.sha256(name).hexdigest()[:24]


WEIGHTS, EXPORTS = KnownFiles("weights"), KnownFiles("exports")
