"""One change to many stills, which is made whole even after a crash, and undone in one step."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from skyloupe.core.annotation import Annotation
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.media.picture import Fingerprint, read_fingerprint, read_frame, sha256_of
from skyloupe.project.aliases import Aliases
from skyloupe.project.document import Document
from skyloupe.project.journal import ItemChange, Journal
from skyloupe.project.project import Project


@dataclass(frozen=True, slots=True)
class ItemEdit:
    """An edit to one still. The annotation that `change` gets has the image's attributes too."""

    item: str
    change: Callable[[Annotation], Annotation]
    annotator: str | None = None  # the project's own, unless another or `VERIFIED` is named
    image: Fingerprint | None = None  # if it is known, the image need not be decoded


@dataclass(slots=True)
class ChangeSet:
    """The changes to many stills. `problems` names each image that was left out, and why."""

    project: Project
    changes: list[ItemChange]
    problems: list[str] = field(default_factory=list)
    overtaken: list[str] = field(default_factory=list)  # left as they are, for later edits' sake
    _journal: Journal | None = None
    _aliases: Aliases = field(init=False)  # which gave the changes their class names

    def __post_init__(self) -> None:
        self._aliases = self.project.store.aliases

    @classmethod
    def plan(
        cls, project: Project, edits: Collection[ItemEdit], on_progress: OnProgress | None = None
    ) -> "ChangeSet":
        """Works out what the edits change. It writes nothing, and any thread may call it."""
        changes: dict[tuple[str, str], ItemChange] = {}
        problems: dict[str, str] = {}
        for edit in with_progress(edits, on_progress):
            owner = project.as_annotator(edit.annotator or project.annotator)
            key = owner.key_of(edit.item)
            try:
                changes[key] = _planned(owner, edit, changes.get(key))
            except SkyloupeError as problem:
                problems[edit.item] = str(problem)
        # An image's files change together or not at all, as a verdict and its send-back must.
        whole = (x for x in changes.values() if x.item not in problems)
        return cls(project, [x for x in whole if x.before != x.after], list(problems.values()))

    @property
    def items(self) -> list[str]:
        return list(dict.fromkeys(change.item for change in self.changes))

    @property
    def inverse(self) -> "ChangeSet":
        """The change set that undoes this one, and leaves what was edited since."""
        return ChangeSet(self.project, [self._renamed(x).inverse for x in self.changes])

    def apply(self, on_progress: OnProgress | None = None) -> "ChangeSet":
        """Makes all the changes at once. The window calls `begin`, `make` and `end` itself."""
        self.begin()
        for change in with_progress(self.changes, on_progress):
            if (document := self.make(change)).unsaved and document.problem:
                raise document.problem
        self.end()
        return self

    def begin(self) -> None:
        """Writes the journal. If that raises, nothing has changed. Any thread may call it."""
        if any(change.after.has_tracks for change in self.changes):
            self.project.store.upgrade(agreed=False)
        if len(self.changes) > 1:
            self._journal = Journal(self.project.store, self.project.annotator)
            self._journal.write(x.with_classes(self._aliases.stored_class) for x in self.changes)

    def make(self, change: ItemChange) -> Document:
        """Makes one change, through the image's document. It can be tried again if it raises."""
        owner = self.project.as_annotator(change.annotator)
        with owner.store.writing(), owner.borrowed(change.item, change.image) as document:
            if not self._renamed(change).make_in(document):
                self.overtaken.append(change.item)
            return document

    def end(self) -> None:
        if self._journal:
            self._journal.delete()

    def _renamed(self, change: ItemChange) -> ItemChange:
        """With the present names, since a class can be renamed while the changes are made."""
        present = self.project.store.aliases
        if present is self._aliases:
            return change
        return change.with_classes(present.class_from(self._aliases))


def _planned(project: Project, edit: ItemEdit, earlier: ItemChange | None) -> ItemChange:
    item, path = edit.item, project.path_of(edit.item)
    document = project.open_document(item)
    if not (document and document.unsaved):
        image = (earlier and earlier.image) or edit.image or _quick_fingerprint(project, item)
        document = Document(project.store, project.annotator, item, image)
    before, image = document.annotation, document.image
    start = earlier.after if earlier else before
    after = edit.change(start)
    if document.problem and after != start and not document.can_save(after):
        raise document.problem
    if not image.pixels_sha256 and replace(after, attributes=before.attributes) != before:
        image = read_fingerprint(path)
    return ItemChange(project.annotator, item, image, before, after)


def _quick_fingerprint(project: Project, item: str) -> Fingerprint:
    """It may lack the hash of the pixels, which takes decoding and is needed only for masks."""
    path = project.path_of(item)
    frame, sha256 = read_frame(path), sha256_of(path)
    record = project.store.annotation_file(project.annotator, item).read()
    if record and record.image.sha256:
        return record.image if record.image.sha256 == sha256 else read_fingerprint(path)
    return Fingerprint(frame.width, frame.height, sha256)
