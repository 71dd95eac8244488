"""What images and sequences share: edits are saved at once, or kept until they can be."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

from skyloupe.core.annotation import Annotation
from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.history import History
from skyloupe.core.translation import tr
from skyloupe.media.picture import Fingerprint
from skyloupe.project.record_file import UnusableFileError
from skyloupe.project.records import TooNewError
from skyloupe.project.store import SaveError, Store


class SavedDocument(ABC):
    """Work that is saved after each edit. If that fails it stays in memory, with a `problem`."""

    store: Store
    item: str
    problem: SkyloupeError | None = None

    @property
    @abstractmethod
    def unsaved(self) -> bool: ...

    def save(self) -> None:
        if isinstance(self.problem, UnusableFileError | TooNewError):
            return
        self.problem = None
        if self.unsaved:
            try:
                self._write()
            except SkyloupeError as error:
                self.problem = error
            except Exception as error:  # a bug, which must not pass for a saved edit either
                text = tr("{path}: cannot be saved ({cause})")
                self.problem = SaveError(text.format(path=self.item, cause=cause_of(error)))
                sys.excepthook(type(error), error, error.__traceback__)

    @abstractmethod
    def follow_aliases(self) -> None:
        """Takes the new names, after the store has learnt of a renaming."""

    @abstractmethod
    def keep_mine(self) -> list[Path]:
        """Ends a conflict by saving ours. Returns where the other versions were put."""

    @abstractmethod
    def take_theirs(self) -> Path:
        """Ends a conflict by loading the stored version. Returns where ours was put."""

    @abstractmethod
    def _write(self) -> None: ...


class PictureDocument(Protocol):
    """What the editor needs of a still or of a video's frame."""

    @property
    def item(self) -> str: ...
    @property
    def image(self) -> Fingerprint: ...
    @property
    def annotation(self) -> Annotation: ...
    @property
    def history(self) -> History[Any]: ...

    def apply(self, label: str, annotation: Annotation, *, typing: bool = False) -> None: ...

    def update(self, annotation: Annotation) -> None:
        """Saves what undo leaves alone, such as the inspected tiles and the pending prompts."""


class DocumentSet(ABC):
    store: Store
    annotator: str | None

    @property
    def unsaved(self) -> list[SavedDocument]:
        return [document for document in self._open_documents() if document.unsaved]

    def follow_aliases(self) -> None:
        for document in self._open_documents():
            document.follow_aliases()

    def save_all(self) -> None:
        for document in self.unsaved:
            document.save()

    def save_elsewhere(self, folder: Path) -> Path:
        self.store.move_to(folder)
        self.save_all()
        return self.store.folder

    def upgrade(self) -> None:
        """Raises the format of each store that an unsaved edit waits for, or else of its own."""
        for store in [document.store for document in self.unsaved] or [self.store]:
            store.upgrade()
        self.save_all()

    def relocate(self, folder: Path) -> None:
        self.store.relocate(folder)
        self.save_all()

    @abstractmethod
    def _open_documents(self) -> Iterable[SavedDocument]: ...
