"""What a project's work adds to `find`, so that it gives the boxes that the window proposes."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from pathlib import Path

from skyloupe.core.annotation import Annotation
from skyloupe.core.grouping import grouped
from skyloupe.features.detection.candidates import CandidateIndex, Ranker
from skyloupe.features.detection.detections import Detection, reviewed_places
from skyloupe.features.detection.finder import Found
from skyloupe.features.detection.marks import read_annotations
from skyloupe.features.detection.own_segmenter import first_useful
from skyloupe.media.decoding import ImageError
from skyloupe.media.picture import read_frame
from skyloupe.project.project import Project
from skyloupe.project.store import Store


class ProjectSearch:
    """One annotator's marks, and the project's newest useful segmenter."""

    def __init__(self, project: Project) -> None:
        self._project, self._index = project, CandidateIndex(lambda: project.store.classes)
        self._annotations: dict[str, Annotation] = {}
        for item, annotation, frame in read_annotations(project):
            self._annotations[item] = annotation
            self._index.follow(item, annotation, frame)
        self.annotator = project.annotator
        self.segmenter = first_useful(project.store.trained_models())

    @classmethod
    def open(
        cls, path: Path, project: Path | None, annotator: str | None
    ) -> "ProjectSearch | None":
        """None for images on which no work is saved. Another tool's labels are not used."""
        if not (project or annotator or Store.open(path).annotators()):
            return None
        return cls(Project.of_saved_work(path, project, annotator))

    def item_of(self, image: Path) -> str:
        path, media = image.parent.resolve() / image.name, self._project.store.media
        return (path.relative_to(media) if path.is_relative_to(media) else path).as_posix()

    def person_size(self, image: Path) -> float | None:
        with suppress(ImageError):  # it is reported when its turn comes
            return self._index.sizes.of(read_frame(image))
        return None

    def digest(self) -> str:
        """A hash of all in the annotations that decides the candidates."""
        facts = [
            (item, each.status.finished, sorted(map(astuple, own)))
            for item, each in self._annotations.items()
            for own in (reviewed_places(each), self._index.images[item].marks.people)
            if own or each.status.finished
        ]
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    def propose(
        self, searches: Mapping[str, Sequence[Found]], threshold: float
    ) -> dict[str, list[Detection]]:
        """The open candidates of the unfinished images. Their confidence includes likeness."""
        for item, own in searches.items():
            self._index.put(item, own, self._annotations.get(item, Annotation()))
        ranked = Ranker(self._project.path_of).rank(self._index.images, threshold=threshold)
        return grouped((x.item, replace(x, confidence=score)) for x, score, _ in ranked)
