"""Runs the models over the folder's images, and keeps their candidates in step with the edits."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from skyloupe.core.annotation import Annotation
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.features.detection.candidates import CandidateIndex
from skyloupe.features.detection.detections import find_in
from skyloupe.features.detection.finder import Found
from skyloupe.features.detection.likeness import with_appearances
from skyloupe.features.detection.marks import read_annotations
from skyloupe.features.detection.remote_search import ModelChoice, RemoteSearch, SearchModels
from skyloupe.features.detection.search import SearchJob
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.detection.finder_service import FinderService
from skyloupe.gui.detection.overlay import LiveOverlay
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.media.decoding import ImageError
from skyloupe.media.picture import read_frame
from skyloupe.media.thermal import is_thermal

_Annotated = tuple[str, Annotation, Box | None]


class FolderSearch(QObject):
    """Until an image has had its turn, the overlay's map of it gives its candidates."""

    changed = Signal()  # its state, or its models
    index_changed = Signal()
    restarted = Signal()  # with another index, so that no earlier candidate is left

    def __init__(self, editor: ImageEditor, finder: FinderService, overlay: LiveOverlay) -> None:
        super().__init__(editor)
        self.finder, self.segmenters = finder, overlay.service
        self._editor, self._overlay = editor, overlay
        self.choice, self.joins_own = ModelChoice.AUTOMATIC, True
        self.is_running = False
        self.export_percent: int | None = None
        self._project, self._models = editor.project, self._wanted_models()
        self._job, self._reader, self._map_reader = (LatestJob(self) for _ in range(3))
        self._clear()
        for signal in (editor.project_changed, finder.changed, self.segmenters.changed):
            signal.connect(self._follow_models)
        finder.changed.connect(self._submit)
        editor.changed.connect(lambda: self._follow(editor.item if editor.document else None))
        editor.changed_elsewhere.connect(self._follow)
        overlay.changed.connect(self._take_overlay)

    @property
    def own_segmenter(self) -> Path | None:
        """The one that was chosen for the overlay, or else the project's newest useful one."""
        return self.segmenters.model or self.segmenters.newest_useful

    @property
    def is_outdated(self) -> bool:
        """Whether the masks now give another size of person than some images were run with."""
        return any(self.index.sizes.of(frame) != size for frame, size in self._sizes_used)

    def choose(self, choice: ModelChoice) -> None:
        self.choice = choice
        self._follow_models(afresh=True)

    def choose_detector(self, folder: Path | None) -> None:
        self.choice = self.choice if self.choice.uses_finder else ModelChoice.AUTOMATIC
        self.finder.model = folder
        self._follow_models(afresh=True)
        self.finder.load(folder)

    def join_own(self, joins: bool) -> None:
        self.joins_own = joins
        self._follow_models(afresh=True)

    def toggle(self) -> None:
        """Starts or stops. To start again gives an unavailable detector another try."""
        if self.is_running:
            self._end()
            return
        if self.is_outdated:
            self._forget_runs()
        self.is_running = True
        if self.finder.problem and self.choice.uses_finder:
            self.finder.load(self.finder.model)
        self._read()

    def _wanted_models(self) -> SearchModels:
        own = self.own_segmenter if self.joins_own or self.choice is ModelChoice.OWN else None
        return SearchModels.of(self.choice, self.finder.model, own, not self.finder.problem)

    def _clear(self) -> None:
        self._forget_runs()
        self.index = CandidateIndex(lambda: self._editor.classes)
        self._followed: Annotation | None = None
        self.restarted.emit()

    def _forget_runs(self) -> None:
        for job in (self._job, self._reader, self._map_reader):
            job.cancel()
        self.done: set[str] = set()
        self.models_used: dict[bool, list[str]] = {}  # by whether the images are thermal
        self.problems: dict[str, str] = {}
        self._sizes_used: set[tuple[Box, float | None]] = set()
        self._is_read = False

    def _follow_models(self, *, afresh: bool = False) -> None:
        """New models run if the last ones have.

        One that the user has not just asked for, such as a segmenter whose training has ended,
        leaves each image's candidates until it has run there.
        """
        project, models = self._editor.project, self._wanted_models()
        if (project, models) != (self._project, self._models):
            self.is_running = project is self._project and (self.is_running or bool(self.done))
            self._project, self._models = project, models
            if afresh or not self.is_running:
                self._clear()
            else:
                self._forget_runs()
            if self.is_running:
                self._read()
        self.changed.emit()

    def _read(self) -> None:
        """Reads all the annotations first, since they give the scale and the examples."""
        if project := self._project:
            self._is_read = False
            self._reader.submit(lambda _: list(read_annotations(project)), self._take_annotations)
        self.changed.emit()

    def _take_annotations(self, annotated: list[_Annotated]) -> None:
        for item, annotation, frame in annotated:
            self.index.follow(item, *self._latest(item, annotation, frame))
        self._is_read = True
        self.index_changed.emit()
        self._submit()

    def _submit(self) -> None:
        self._job.cancel()
        project, finder, index = self._project, self.finder.ready, self.index
        if not (project and self.is_running and self._is_read):
            return
        if self._models.uses_finder and not finder:
            self.finder.start()
            return
        items, self.problems = self._waiting(), {}
        search = RemoteSearch(self._models, finder, self.finder.device)

        def work(task: Task) -> None:
            with search:
                for item in items:
                    try:
                        size = index.sizes.of(read_frame(path := project.path_of(item)))
                        on_export = partial(task.post, self._show_export)
                        found = search.run(SearchJob(path, item, size), task.stop, on_export)
                        task.post(self._take, item, found, size)
                    except ImageError as problem:
                        task.post(self._leave_out, item, str(problem))
                    for weights, failure in search.failures.items():
                        task.post(self._leave_out, weights.name, failure)

        self._job.submit(work, lambda _: self._end(), self.finder.recover)

    def _waiting(self) -> list[str]:
        """The images that are left, from the open one on. Finished ones come last."""
        assert self._project
        items, images = self._project.items, self.index.images
        start = items.index(self._editor.item) if self._editor.item in items else 0
        left = (item for item in items[start:] + items[:start] if item not in self.done)
        return sorted(left, key=lambda x: x in images and images[x].marks.is_finished)

    def _take(self, item: str, searches: list[Found], size: float | None) -> None:
        self.finder.note_answer()
        self.export_percent = None
        if searches:
            first = searches[0]
            self.done.add(item)
            self.models_used[first.is_thermal] = [each.model for each in searches]
            if self._models.uses_finder and not first.is_thermal:
                self._sizes_used.add((first.fingerprint.frame, size))
            self._put(item, searches)

    def _take_overlay(self) -> None:
        editor, values, name = self._editor, self._overlay.prediction, self.segmenters.name
        item, display = editor.item, self._overlay.display
        if values is None or not (item and display and display is editor.display):
            return
        if self.is_running or self.done or ((image := self.index.images.get(item)) and image.found):
            return
        assert self._project
        picture, path = display.picture, self._project.path_of(item)

        def read(_: Task) -> list[Found]:
            detections = with_appearances(find_in(item, values), picture.rgb)
            return [Found(detections, name, is_thermal(path, picture.rgb), picture.fingerprint)]

        self._map_reader.submit(read, partial(self._put, item))

    def _put(self, item: str, searches: list[Found]) -> None:
        self.index.put(item, searches, self._read_annotation(item)[0])
        self.index_changed.emit()

    def _follow(self, item: str | None) -> None:
        if item and self.index.images:
            annotation, frame = self._read_annotation(item)
            if annotation is not self._followed:
                self._followed = annotation
                if self.index.follow(item, annotation, frame):
                    self.index_changed.emit()

    def _read_annotation(self, item: str) -> tuple[Annotation, Box | None]:
        assert self._project
        annotation, image = Annotation(), None
        if not self._project.open_document(item):
            with suppress(SkyloupeError):  # a damaged file is reported where its image is listed
                annotation, image = self._project.read(item)
        return self._latest(item, annotation, image.frame if image else None)

    def _latest(
        self, item: str, saved: Annotation, frame: Box | None
    ) -> tuple[Annotation, Box | None]:
        document = self._project and self._project.open_document(item)
        return (document.annotation, document.image.frame) if document else (saved, frame)

    def _show_export(self, done: int, total: int) -> None:
        self.export_percent = 100 * done // total if done < total else None
        self.changed.emit()

    def _leave_out(self, name: str, problem: str) -> None:
        self.problems[name] = problem
        self.changed.emit()

    def _end(self) -> None:
        self._job.cancel()
        self.is_running, self.export_percent = False, None
        self.changed.emit()
