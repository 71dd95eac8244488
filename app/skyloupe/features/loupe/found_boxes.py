"""The files of `skyloupe find`: the table of boxes, and the records from which a run resumes."""

import csv
import hashlib
import io
import os
from collections.abc import Mapping, Set
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import read_bytes, remove, remove_folder, write_output
from skyloupe.media.output_guard import OutputGuard
from skyloupe.media.picture import sha256_of

_Record = TypeVar("_Record")

_MAX_RECORD_BYTES = 10**8


class ScoredBox(NamedTuple):
    x: int
    y: int
    w: int
    h: int
    score: float


class ImageRecord(msgspec.Struct):
    model: str
    boxes: list[ScoredBox]


class FoundBoxes:
    """An output folder. A hidden folder in it has a record of each image, named by its key.

    One more record, named by the table's hash, lists the keys of the images in the table. So a
    table that the user has edited has no record.
    """

    def __init__(self, folder: Path) -> None:
        self.table, self._records = folder / "boxes.csv", folder / ".skyloupe-find"

    def name_of(self, image: Path) -> str:
        """The image's path as the table gives it."""
        try:
            name = Path(os.path.relpath(image, self.table.parent)).as_posix()
        except ValueError:  # it is on another drive
            return image.absolute().as_posix()
        # A spreadsheet would run "=1.jpg" as a formula.
        return name if name[0].isalnum() or name[0] == "." else f"./{name}"

    def check_replaceable(self, keys: Set[str], force: bool) -> None:
        """Raises unless a run on the images with these keys would only add to the table."""
        if self.table.parent.is_file():
            raise SkyloupeError(f"{self.table.parent}: a file, where the output folder should go")
        OutputGuard().check(self.table, lambda path: path.is_file() and self._records.is_dir())
        if force or not self.table.exists():
            return
        if (listed := self._read(sha256_of(self.table), set[str])) is None:
            raise SkyloupeError(f"{self.table}: has been edited. Add --force to replace it.")
        if not listed <= keys:
            raise SkyloupeError(
                f"{self.table}: already there, and not made from these images and settings. "
                "Add --force to replace it."
            )

    def clear(self) -> None:
        """Removes an earlier run, so that this one can be resumed without `--force`."""
        remove(self.table, patient=True)
        if self._records.exists():
            remove_folder(self._records)

    def read(self, key: str) -> ImageRecord | None:
        return self._read(key, ImageRecord)

    def write(self, key: str, record: ImageRecord | list[str]) -> None:
        write_output(self._records / f"{key}.json", msgspec.json.encode(record))

    def write_table(self, keys: Mapping[Path, str]) -> None:
        """Writes the boxes in the records of these images."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["image", *ScoredBox._fields])
        for image, key in keys.items():
            if not (record := self.read(key)):
                raise SkyloupeError(f"{self._records}: changed during the run. Run this again.")
            writer.writerows([self.name_of(image), *box] for box in record.boxes)
        # Excel needs the mark to read UTF-8, and plain names are better off without it.
        encoding = "utf-8" if text.getvalue().isascii() else "utf-8-sig"
        data = text.getvalue().encode(encoding, "backslashreplace")
        self.write(hashlib.sha256(data).hexdigest(), list(keys.values()))
        write_output(self.table, data)

    def _read(self, key: str, kind: type[_Record]) -> _Record | None:
        """A record, or None if it is missing or damaged."""
        with suppress(SkyloupeError, msgspec.DecodeError, RecursionError):
            data = read_bytes(self._records / f"{key}.json", _MAX_RECORD_BYTES)
            return msgspec.json.decode(data, type=kind)
        return None
