"""One annotator's view of a folder of images."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from skyloupe.core.annotation import Annotation, Status
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.media.decoding import SUFFIXES, open_image
from skyloupe.media.folders import natural_order, scan_folder
from skyloupe.media.picture import Fingerprint
from skyloupe.project.annotators import annotator_id, login_name
from skyloupe.project.document import Document
from skyloupe.project.store import Store
from skyloupe.workflows.references import References, score


@dataclass(frozen=True, slots=True)
class Summary:
    """An image's line in the list."""

    status: Status = Status.TODO
    instances: int = 0
    iou: float | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    problem: str | None = None

    @classmethod
    def of(cls, annotation: Annotation, reference: Mask | None) -> "Summary":
        iou = score(annotation, reference)
        return cls(annotation.status, len(annotation.instances), iou, annotation.attributes)

    def with_problem(self, problem: SkyloupeError | None) -> "Summary":
        if problem is None:
            return self
        _file, _, cause = str(problem).partition(": ")  # the row already names the image
        return replace(self, problem=cause or str(problem))


class Project:
    """`items` names the images by their paths under `store.media`."""

    def __init__(
        self, path: Path, *, project: Path | None = None, annotator: str | None = None
    ) -> None:
        self.annotator = (annotator or login_name()).strip()
        annotator_id(self.annotator)  # refuses an unusable name before any work is done
        if path.is_file() and path.suffix.lower() not in SUFFIXES and path.name != "project.json":
            raise SkyloupeError(f"{path}: not a JPEG, PNG, TIFF, WebP or BMP image")
        self.store = Store.open(path, project)
        scan = scan_folder(self.store.media)
        # An annotated image that has gone missing stays listed, and says so.
        annotated = self.store.annotated_items(self.annotator)
        missing = set(annotated).difference(scan.images)
        self.items = scan.images + sorted(missing, key=natural_order)
        if not self.items:
            causes = scan.unreadable_folders or [f"{path}: no JPEG, PNG, TIFF, WebP or BMP images"]
            raise SkyloupeError(causes[0])
        self.references = References.beside(self.store.media, scan, self.items)
        self.notices = [f"Skipped {cause}." for cause in scan.unreadable_folders] + [
            f"{name} has a project of its own. Open that folder to see the work done there."
            for name in scan.inner_projects
        ]
        if not annotated and (others := self.store.annotators()):
            self.notices.append(
                f"{self.annotator} has no masks here yet. To see those of {', '.join(others)}, "
                "change the annotator."
            )
        self._documents: dict[str, Document] = {}

    @classmethod
    def of_saved_work(cls, path: Path, project: Path | None, annotator: str | None) -> "Project":
        """For reading: with no name given, the annotator is the only one there is."""
        store = Store.open(path, project)
        names = store.annotators()
        if not names:
            raise SkyloupeError(
                f"{store.folder}: no annotations here. If they are kept elsewhere, add --project."
            )
        wanted = [
            name for name in names if not annotator or annotator_id(name) == annotator_id(annotator)
        ]
        if len(wanted) != 1:
            raise SkyloupeError(f"{store.folder}: choose an --annotator from {', '.join(names)}.")
        return cls(path, project=project, annotator=wanted[0])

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
        document = self._documents.get(item)
        if document and (document.image == image or document.unsaved):
            document.refresh()
        else:
            document = self._documents[item] = Document(self.store, self.annotator, item, image)
        return document

    @property
    def unsaved(self) -> list[Document]:
        return [document for document in self._documents.values() if document.unsaved]

    def save_all(self) -> None:
        for document in self.unsaved:
            document.save()

    def save_elsewhere(self, folder: Path) -> Path:
        self.store.move_to(folder)
        self.save_all()
        return self.store.folder

    def read(self, item: str) -> tuple[Annotation, Fingerprint | None]:
        """What is on disk, and the image that it was made for."""
        record = self.store.annotation_file(self.annotator, item).read()
        facts = self.store.item_file(item).read()
        annotation = record.to_annotation() if record else Annotation()
        annotation = replace(annotation, attributes=facts.attributes if facts else {})
        return annotation, record.image if record else None

    def summarise(self, item: str) -> Summary:
        """Does not decode the image, and is safe to call from another thread."""
        annotation, reference = Annotation(), None
        try:
            annotation, image = self.read(item)
            with open_image(self.path_of(item)):
                pass
            if image and annotation.has_verdict:
                reference = self.references.read(item, image.frame)
        except SkyloupeError as error:
            return Summary.of(annotation, None).with_problem(error)
        return Summary.of(annotation, reference)
