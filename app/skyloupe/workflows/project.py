"""One annotator's view of a folder of images."""

from dataclasses import dataclass
from pathlib import Path

from skyloupe.core.annotation import Annotation, Status
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.media.decoding import SUFFIXES, ImageError, open_image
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
    problem: str | None = None

    @classmethod
    def of(
        cls, annotation: Annotation, reference: Mask | None, problem: Exception | None = None
    ) -> "Summary":
        cause = problem.cause if isinstance(problem, ImageError) else problem and str(problem)
        iou = score(annotation, reference)
        return cls(annotation.status, len(annotation.instances), iou, cause or None)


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
        missing = set(self.store.annotated_items(self.annotator)).difference(scan.images)
        self.items = scan.images + sorted(missing, key=natural_order)
        if not self.items:
            causes = scan.unreadable_folders or [f"{path}: no JPEG, PNG, TIFF, WebP or BMP images"]
            raise SkyloupeError(causes[0])
        self.references = References(self.store.media, scan.masks, self.items)
        self.notices = [f"Skipped {cause}." for cause in scan.unreadable_folders] + [
            f"{name} has a project of its own. Open that folder to see the work done there."
            for name in scan.inner_projects
        ]
        self._documents: dict[str, Document] = {}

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

    def save_elsewhere(self, folder: Path) -> None:
        self.store.move_to(folder)
        self.save_all()

    def summarise(self, item: str) -> Summary:
        """What is on disk, without decoding the image. Safe to call from another thread."""
        annotation = Annotation()
        try:
            record = self.store.annotation_file(self.annotator, item).read()
            annotation = record.to_annotation() if record else annotation
            with open_image(self.path_of(item)):
                pass
            if record and annotation.has_verdict:
                return Summary.of(annotation, self.references.read(item, record.image.frame))
        except SkyloupeError as error:
            return Summary.of(annotation, None, error)
        return Summary.of(annotation, None)
