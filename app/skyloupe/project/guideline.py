"""The project's guideline: a short plain text that says what a mask should include."""

from pathlib import Path
from typing import Annotated, Self

import msgspec

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import storable_name
from skyloupe.core.translation import tr
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import FORMAT_VERSION, Record
from skyloupe.project.store import Store

GUIDELINE_FILE = "guideline.json"
MAX_GUIDELINE = 2000  # characters


class GuidelineRecord(Record, kw_only=True):
    text: Annotated[str, msgspec.Meta(max_length=MAX_GUIDELINE)]

    @classmethod
    def of(cls, text: str) -> Self:
        text = storable_name("\n".join(text.strip().splitlines()))
        if len(text) > MAX_GUIDELINE:
            message = tr("A guideline may have up to {most:,} characters, and this has {count:,}.")
            raise SkyloupeError(message.format(most=MAX_GUIDELINE, count=len(text)))
        return cls(version=FORMAT_VERSION, text=text)


class Guideline:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._file = RecordFile(lambda: store.folder / GUIDELINE_FILE, GuidelineRecord)

    def read(self) -> str:
        record = self._file.read()
        return record.text if record else ""

    def write(self, text: str) -> Path | None:
        """If somebody has saved another text since `read`, returns where that is kept."""
        record = GuidelineRecord.of(text)
        with self._store.writing():
            kept = self._file.set_aside() if self._file.changed_on_disk() else None
            self._file.write(record)
        return kept
