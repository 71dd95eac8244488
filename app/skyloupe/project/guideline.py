"""The project's guideline: a short plain text that says what a mask should include."""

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
        self._text: str | None = ""  # as it was last read, or None if the file is damaged

    def read(self) -> str:
        self._text = None
        record = self._file.read()
        self._text = record.text if record else ""
        return self._text

    def write(self, text: str) -> None:
        """Raises `ConflictError` if somebody has saved another text since `read`."""
        record = GuidelineRecord.of(text)
        with self._store.writing():
            if self._text is None and self._file.changed_on_disk():
                self._file.set_aside()
            self._file.write(record)
        self._text = record.text

    def merged(self, text: str) -> str:
        """An edited text, followed by the lines that others have written since `read`."""
        known = {*text.splitlines(), *(self._text or "").splitlines()}
        theirs = (line for line in self.read().splitlines() if line not in known)
        return "\n".join([text.rstrip(), *theirs])
