"""One annotator's view of a folder of images."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from skyloupe.core.annotation import Annotation, Status
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.history import Ticks
from skyloupe.core.places import split_place
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.formats.annotations.labels import IGNORED
from skyloupe.formats.layouts.scan import Scan
from skyloupe.media.decoding import open_image
from skyloupe.media.folders import natural_order
from skyloupe.media.picture import Fingerprint
from skyloupe.project.annotators import annotator_id, login_name, same_annotator
from skyloupe.project.audit_record import AuditRecord
from skyloupe.project.changed_images import ImageChangedError
from skyloupe.project.contents import find_contents
from skyloupe.project.dataset import DatasetItem
from skyloupe.project.document import Document
from skyloupe.project.exchanges import copy_file
from skyloupe.project.flight_index import FlightIndex
from skyloupe.project.image_hashes import state_of
from skyloupe.project.journal import finish_interrupted
from skyloupe.project.linked_annotations import follow_link
from skyloupe.project.notices import describe_left_out, describe_uncounted
from skyloupe.project.references import Reference, References, score
from skyloupe.project.saving import DocumentSet
from skyloupe.project.second_versions import SecondVersion, second_versions
from skyloupe.project.store import VERIFIED, Store
from skyloupe.project.stored_files import ITEMS, VERIFIED_FOLDER


@dataclass(frozen=True, slots=True)
class Summary:
    """An image's line in the list."""

    status: Status = Status.TODO
    instances: int = 0
    iou: float | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    problem: str | None = None
    waiting: bool = False  # for SAM
    proposals: int = 0

    @classmethod
    def of(cls, annotation: Annotation, reference: Reference | None) -> "Summary":
        iou = score(annotation, reference)
        proposals = len(annotation.proposals)
        count, waiting = len(annotation.instances), bool(annotation.waiting)
        return cls(annotation.status, count, iou, annotation.attributes, None, waiting, proposals)

    def with_problem(self, problem: SkyloupeError | None) -> "Summary":
        if problem is None:
            return self
        if isinstance(problem, ImageChangedError):
            return replace(self, status=Status.IN_PROGRESS, problem=tr("image has changed"))
        _file, cause = split_place(str(problem))  # the row already names the image
        return replace(self, problem=cause)


class Project(DocumentSet):
    """`items` names the images by their paths under `store.media`."""

    annotator: str

    def __init__(
        self,
        path: Path,
        *,
        project: Path | None = None,
        annotator: str | None = None,
        quick: bool = False,
        on_progress: OnProgress | None = None,
    ) -> None:
        """With `quick`, images that have only swapped names are found by `list_again`."""
        self.annotator = (annotator or login_name()).strip()
        annotator_id(self.annotator)  # refuses an unusable name before any work is done
        contents = find_contents(path, project, self.annotator)
        self.store, self.linked, scan = contents.store, contents.linked, contents.scan
        self.annotator = self.store.aliases.annotator(self.annotator)
        self.store.linker.relink(scan.images, quick=quick, on_progress=on_progress)
        audits, damaged = self.store.audits()
        # A package is for its auditor, whatever their login name is on this machine.
        self.annotator = next((a.auditor for a in audits if a.packaged), self.annotator)
        exchange = copy_file(self.store.folder).read()
        self.is_copy = exchange is not None  # of one annotator's share, from a package
        if exchange:
            self.annotator = self.store.aliases.annotator(exchange.annotator)
        self.blind_audit = _blinding(audits, self.annotator)
        self.references = References(self.store.media, [], [])
        self.layout = ""  # how another tool's files, or the reference masks, were found
        self.notices = [*contents.notices, *describe_left_out(scan), *map(str, damaged)]
        self.notices += finish_interrupted(self.store, self.annotator)
        self.flights = FlightIndex(self.store)
        self._list(scan, find_references=True)
        if not self.items:
            raise scan.no_images_error()
        self.notices = list(dict.fromkeys(self.notices))
        if not self.blind_audit:
            self.notices += describe_uncounted(self.store)
        self._documents: dict[tuple[str, str], Document] = {}
        self._displaced: list[Document] = []  # unsaved, and their names show other pictures now

    @classmethod
    def existing(cls, path: Path) -> "Project":
        """The project at `path`, which is the folder of its images or of its store."""
        if not Store.open(path).exists:
            text = tr("{folder}: there is no Skyloupe project here")
            raise SkyloupeError(text.format(folder=path))
        return cls(path)

    @classmethod
    def of_saved_work(cls, path: Path, project: Path | None, annotator: str | None) -> "Project":
        """For reading. With no name given, the only annotator there is, auditors aside."""
        store = Store.open(path, project)
        names = store.annotators()
        if not names and (fresh := _with_link(path, project, annotator)):
            if fresh.store.exists and fresh.store.media != store.media:  # saved with its images
                return cls.of_saved_work(fresh.store.media, project, annotator)
            return fresh
        if annotator and (name := find_annotator(store, annotator)):
            return cls(path, project=project, annotator=name)
        if not names and store.annotated_items(VERIFIED):
            names = [VERIFIED]
        if not names:
            raise SkyloupeError(
                f"{store.folder}: no annotations here. If they are kept elsewhere, add --project."
            )
        wanted = main_annotators(store) or names
        if annotator or len(wanted) != 1:
            raise SkyloupeError(f"{store.folder}: choose an --annotator from {', '.join(names)}.")
        return cls(path, project=project, annotator=wanted[0])

    def as_annotator(self, annotator: str, items: list[str] | None = None) -> "Project":
        """The same images with another's masks. Open documents are shared, so none goes unsaved."""
        other = copy.copy(self)
        other.annotator, other.items = self.store.aliases.annotator(annotator), items or self.items
        if annotator == VERIFIED:  # a verdict is not made by the reference
            other.references = References(self.store.media, [], [])
        return other

    @property
    def is_linked_annotator(self) -> bool:
        """Whether another tool's files stand for this annotator's work."""
        return self.store.linked_of(self.annotator) is not None

    @property
    def origin(self) -> Path:
        """What opens this project again. Before the first edit, nothing records a link."""
        unrecorded = self.linked and not self.store.exists
        return self.linked.dataset.source if self.linked and unrecorded else self.store.media

    def path_of(self, item: str) -> Path:
        return self.store.media / item

    def item_at(self, path: Path) -> str | None:
        """The image at `path`, or the first one in that subfolder."""
        path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if not path.is_relative_to(self.store.media):
            return None
        name = path.relative_to(self.store.media).as_posix()
        return next((item for item in self.items if f"{item}/".startswith(f"{name}/")), None)

    def document(self, item: str, image: Fingerprint) -> Document:
        """Documents stay open, so that undo and unsaved work outlast a change of image."""
        document = self.open_document(item)
        if document and document.image.matches(image):
            document.refresh()
            return document
        if document and document.unsaved:
            self._displaced.append(document)
        document = Document(self.store, self.annotator, item, image)
        self._documents[self.key_of(item)] = document
        return document

    @contextmanager
    def borrowed(self, item: str, image: Fingerprint) -> Iterator[Document]:
        """A document for one change. If it was not open, it stays so only while it is unsaved."""
        was_open, document = self.open_document(item), self.document(item, image)
        yield document
        if document is not was_open and not document.unsaved:
            del self._documents[self.key_of(item)]

    def follow_aliases(self) -> None:
        super().follow_aliases()
        self.annotator = self.store.aliases.annotator(self.annotator)
        self.blind_audit = self.blind_audit and self.store.aliases.present_audit(self.blind_audit)
        documents = sorted(self._documents.values(), key=lambda x: not x.unsaved)
        self._documents.clear()
        for each in documents:  # merged annotators may both have one open on an image
            key = self.key_of(each.item, each.annotator)
            if self._documents.setdefault(key, each) is not each and each.unsaved:
                self._displaced.append(each)

    def history_ticks(self) -> list[Ticks]:
        return [document.history.ticks for document in self._documents.values()]

    def is_outdated(self, item: str) -> bool:
        """Whether this image shows that files may have been renamed since they were listed."""
        store = self.store
        if not self._can_list_again():
            return False
        is_touched = state_of(self.path_of(item)) != self._states.get(item)
        if is_touched or (self._listed_in, self._states) != (
            store.media,
            store.linker.links.states,
        ):
            return True
        with suppress(SkyloupeError):  # the document reports it
            file = store.annotation_file(self.annotator, item)
            if not store.linker.links.is_checked and (record := file.read()):
                return not record.image.matches_file(self.path_of(item))
        return False

    def list_again(self, on_progress: OnProgress | None = None) -> bool:
        """Checks the work against the images as they are now, and says if that has shown anything.

        Any thread may call it.
        """
        if not self._can_list_again():
            return False
        store, old, linker = self.store, self._listed_in, self.store.linker
        scan = linker.scan()
        is_same = (old, self._states) == (store.media, linker.states_of(scan.images))
        if is_same and linker.links.is_checked and linker.links.states == self._states:
            return False
        links = linker.relink(scan.images, on_progress=on_progress)
        if self.linked and store.media != old:
            with suppress(SkyloupeError):  # reported for each image
                self.linked = follow_link(store, scan)
        if self.blind_audit:
            self.blind_audit = _blinding(store.audits()[0], self.annotator) or self.blind_audit
        self._list(scan, find_references=self.references.folder == old)
        return not is_same or bool(links.moves or links.changed)

    def second_versions(self, item: str) -> list[SecondVersion]:
        """Those of the image's files that this annotator may choose between."""
        shared = () if self.blind_audit else (ITEMS, VERIFIED_FOLDER)
        folders = *self.store.folders_of(self.annotator), *shared
        return [x for x in second_versions(self.store, item) if x.copy.folder in folders]

    def release(self, document: Document) -> None:
        """Lets go of one that was only looked at, or memory would grow with every image."""
        history, is_own = document.history, document is self.open_document(document.item)
        is_used = history.undo_label or history.redo_label or document.annotation.waiting
        if is_own and not (is_used or document.unsaved or self.annotator == VERIFIED):
            del self._documents[self.key_of(document.item)]

    def key_of(self, item: str, annotator: str | None = None) -> tuple[str, str]:
        """The same for every name that the annotator has had."""
        return self.store.folders_of(annotator or self.annotator)[0], item

    def open_document(self, item: str) -> Document | None:
        return self._documents.get(self.key_of(item))

    def read(self, item: str) -> tuple[Annotation, Fingerprint | None]:
        """What is on disk, and the image that it was made for."""
        record = self.store.annotation_file(self.annotator, item).read()
        annotation = record.to_annotation() if record else Annotation()
        annotation = replace(annotation, attributes=self.attributes_of(item))
        return annotation, record.image if record else None

    def attributes_of(self, item: str) -> Mapping[str, str]:
        facts = self.store.item_file(item).read()
        return facts.attributes if facts else {}

    def linked_item(self, item: str) -> DatasetItem:
        """What another tool's file says, for as long as that stands for the annotator's work."""
        file = self.store.annotation_file(self.annotator, item)
        if self.linked and self.is_linked_annotator and not file.path.exists():
            return self.linked.read(item)
        return DatasetItem()

    def labels_behind(self, annotator: str, item: str, frame: Box) -> DatasetItem:
        """What another tool's file adds to an annotator's work on an image of this size.

        Its regions to ignore belong to the image, so they outlast edits and hold for everybody.
        """
        if (unedited := self.as_annotator(annotator).linked_item(item)).image or not self.linked:
            return unedited
        try:
            loaded = self.linked.read(item)
        except SkyloupeError:  # the saved work is still good
            remark = tr("The other tool's file cannot be read, so no region of it is ignored")
            return DatasetItem(remarks=[remark])
        if not (loaded.ignored and loaded.image and loaded.image.frame == frame):
            return DatasetItem()
        return DatasetItem(skipped={IGNORED: loaded.skipped[IGNORED]}, ignored=loaded.ignored)

    def summarise(self, item: str) -> Summary:
        """Does not decode the image, and is safe to call from another thread."""
        annotation, reference = Annotation(), None
        try:
            annotation, image = self.read(item)
            with open_image(self.path_of(item)):
                pass
            if self._has_changed(item):
                raise ImageChangedError(item, resized=False)
            if image and annotation.has_verdict:
                reference = self.references.read(item, image.frame)
        except SkyloupeError as error:
            return Summary.of(annotation, None).with_problem(error)
        return Summary.of(annotation, reference).with_problem(self.version_problem(item))

    def version_problem(self, item: str) -> SkyloupeError | None:
        return SkyloupeError(tr("has a second version")) if self.second_versions(item) else None

    def _can_list_again(self) -> bool:
        """A verifier who is redrawing has only one image."""
        return (
            self.annotator != VERIFIED and self.store.is_reachable() and self.store.media.is_dir()
        )

    def _list(self, scan: Scan, *, find_references: bool) -> None:
        """An annotated image that has gone missing stays listed, and says so."""
        missing = set(self.store.annotated_items(self.annotator)).difference(scan.images)
        self.items = scan.images + sorted(missing, key=natural_order)
        self.flights.set_items(self.items)
        self._listed_in, self._states = self.store.media, self.store.linker.links.states
        if find_references and not self.blind_audit:
            try:
                self.references = References.beside(self.store.media, scan, self.items)
            except SkyloupeError as problem:
                self.notices.append(str(problem))
            self.layout = self._describe_layout(scan)

    def _describe_layout(self, scan: Scan) -> str:
        if self.linked:
            return self.linked.dataset.layout
        if self.references and not scan.masks:
            return scan.describe(tr("masks in {places}").format(places=self.references.root.name))
        return scan.describe() if self.references else ""

    def _has_changed(self, item: str) -> bool:
        """Hashes only the images that the store has found to differ."""
        if item not in self.store.linker.links.changed:
            return False
        record = self.store.annotation_file(self.annotator, item).read()
        return bool(
            record and record.has_marks and not record.image.matches_file(self.path_of(item))
        )

    def _open_documents(self) -> Iterable[Document]:
        return [*self._documents.values(), *self._displaced]


def main_annotators(store: Store) -> list[str]:
    """Without the auditors, who have only a sample."""
    auditors = {annotator_id(audit.auditor) for audit in store.audits()[0]}
    return [name for name in store.annotators() if annotator_id(name) not in auditors]


def find_annotator(store: Store, name: str) -> str | None:
    """The name as it was saved. "verified" means the verified set, unless somebody is so called."""
    name = store.aliases.annotator(name)
    if found := [each for each in store.annotators() if same_annotator(each, name)]:
        return found[0]
    return (
        VERIFIED if same_annotator(name, "verified") and store.annotated_items(VERIFIED) else None
    )


def _with_link(path: Path, project: Path | None, annotator: str | None) -> Project | None:
    with suppress(SkyloupeError):  # the caller says what is lacking
        opened = Project(path, project=project, annotator=annotator)
        return opened if opened.linked else None
    return None


def _blinding(audits: list[AuditRecord], annotator: str) -> AuditRecord | None:
    """The oldest open audit in which the annotator makes the second pass."""
    return next((a for a in audits if not a.closed and same_annotator(a.auditor, annotator)), None)
