"""What carrying needs of the two editors: their flights, and how to edit and show any frame."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QObject, Signal

from skyloupe.core import carried
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.features.propagation.flight_frames import (
    Changes,
    FlightFrames,
    StillFrames,
    VideoFrames,
)
from skyloupe.features.propagation.jobs import CarryJob, has_saved_jobs, load_jobs
from skyloupe.features.team.sharing import range_around
from skyloupe.gui.annotate.workspace import AnnotateWorkspace
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.jobs import Task
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.panels.editor_view import EditorView
from skyloupe.gui.tracking.video_view import VideoView
from skyloupe.project.annotators import same_annotator
from skyloupe.project.change_sets import ItemEdit
from skyloupe.project.saving import DocumentSet, PictureDocument
from skyloupe.project.sequences.frame_document import FrameDocument
from skyloupe.project.sequences.video_document import VideoDocument
from skyloupe.project.store import VERIFIED
from skyloupe.project.store_watcher import StoreChanges

Place = tuple[FlightFrames, int]


class FlightSource(QObject):
    """One editor's flights."""

    closed = Signal()  # nothing may be written to its flights any more
    opened = Signal()
    frames_changed = Signal(object, object)  # a flight, and a list of its frames
    listed_again = Signal()  # its flights may have other frames now

    def __init__(self, view: EditorView) -> None:
        super().__init__(view)
        self.view, self.editor = view, view.editor
        self._project: DocumentSet | None = None
        self.editor.changed.connect(self._follow_project)

    @property
    def here(self) -> Place | None:
        """The picture that is open, unless it cannot be carried from."""
        return self.place_of(self.editor.document) if self.editor.document else None

    @property
    def is_saving(self) -> bool:
        """Whether an `edit` is still being made."""
        return False

    @property
    def advice(self) -> str | None:
        """What the toolbar says while carrying has nothing to report, unless it has a title."""
        return None

    @property
    def has_accepted(self) -> bool:
        """Whether `take_accepted` has frames. Those need no picture to be open."""
        return False

    def place_of(self, document: PictureDocument) -> Place | None:
        raise NotImplementedError

    def span_around(self, flight: FlightFrames, frame: int) -> range:
        """The frames through which this one may be carried."""
        raise NotImplementedError

    def saved_jobs(self) -> Callable[[Task], list[CarryJob]]:
        """Work for the background, which finds the jobs that were interrupted."""
        raise NotImplementedError

    def take_accepted(self) -> list[PictureDocument]:
        """The frames that Carry is meant for in place of the open one, while judging candidates."""
        return []

    def prepare(self, start: Callable[[], object]) -> None:
        """Calls `start` when the project can hold tracks."""
        start()

    def edit(self, flight: FlightFrames, label: str, changes: Changes) -> None:
        """Makes changes to many frames as one undo step."""
        raise NotImplementedError

    def announce(self, flight: FlightFrames, frames: list[int]) -> None:
        """Redraws what shows these frames, after carrying has changed them."""
        raise NotImplementedError

    def go_to(self, flight: FlightFrames, frame: int) -> None:
        raise NotImplementedError

    def follow_jobs(self, jobs: list[CarryJob]) -> None:
        """Is told which jobs are left, whenever that changes."""

    def shut_down(self) -> None:
        """Closes the files that it has open."""

    def _follow_project(self) -> None:
        if self.editor.project is not self._project:
            self._project = self.editor.project
            self.closed.emit()
            self.opened.emit()


class StillSource(FlightSource):
    editor: ImageEditor

    def __init__(self, view: AnnotateWorkspace) -> None:
        super().__init__(view)
        self._items, self._take_accepted = view.items.model, view.take_accepted
        self._accepted = view.accepted
        self._is_new = False
        self._last: StillFrames | None = None
        self.opened.connect(self._note_age)
        view.commands.connect({"absent": self._mark_absent})
        self.editor.changed_elsewhere.connect(self._follow_item)
        self.editor.changed.connect(lambda: self._follow_item(self.editor.item))
        self.editor.files_changed.connect(self._follow_files)
        self._items.flights_changed.connect(self.listed_again)

    @property
    def is_saving(self) -> bool:
        return self.editor.changes.busy

    @property
    def advice(self) -> str:
        project, here = self.editor.project, self.here
        if project and project.blind_audit:
            return tr("Nothing is carried in a blind pass, since each image is marked alone.")
        if project and project.annotator == VERIFIED:
            return tr("Verified masks are not carried.")
        if here and here[0].is_flight and not self.editor.annotation.carried:
            return with_keys(
                tr("Mark the people once, and {carry} carries them through the flight.")
            )
        return ""

    @property
    def has_accepted(self) -> bool:
        return bool(self._accepted())

    def place_of(self, document: PictureDocument) -> Place | None:
        project = self.editor.project
        is_own = project and project.annotator != VERIFIED and not project.blind_audit
        flight = project.flights.known.of(document.item) if project and is_own else None
        if not (project and flight):
            return None
        last = self._last
        if not (last and last.project is project and last.flight is flight):
            last = self._last = StillFrames(project, flight)
        frame = last.frame_named(document.item)
        return None if frame is None else (last, frame)

    def span_around(self, flight: FlightFrames, frame: int) -> range:
        """Carrying stops where a colleague's share of the flight begins."""
        assert isinstance(flight, StillFrames)
        return range_around(flight.flight.items, frame, self._items.assigned_to_others)

    def saved_jobs(self) -> Callable[[Task], list[CarryJob]]:
        project = self.editor.project

        def find(task: Task) -> list[CarryJob]:
            if not project or project.annotator == VERIFIED or project.blind_audit:
                return []
            if not has_saved_jobs(project.store, project.annotator):
                return []
            flights = project.flights.read(task.watch)
            return [job for x in flights for job in load_jobs(StillFrames(project, x))]

        return find

    def take_accepted(self) -> list[PictureDocument]:
        """With the open frame, if people were drawn there who have no track yet."""
        editor, project = self.editor, self.editor.project
        if not (project and (items := self._take_accepted())):
            return []
        if editor.item and any(not each.track for each in editor.annotation.instances):
            items.append(editor.item)
        documents: list[PictureDocument] = []
        for item in dict.fromkeys(items):
            with suppress(SkyloupeError):  # a damaged file is reported where its image is listed
                if document := project.open_document(item):
                    documents.append(document)
                elif image := project.read(item)[1]:
                    documents.append(project.document(item, image))
        return [x for x in documents if x.annotation.instances or x.annotation.waiting]

    def prepare(self, start: Callable[[], object]) -> None:
        """A project that this window began, and that is the user's alone, has no older reader."""
        project = self.editor.project
        assert project
        store = project.store
        if self._is_new and all(same_annotator(x, project.annotator) for x in store.annotators()):
            self._is_new = False
            try:
                store.upgrade()
            except SkyloupeError as problem:
                self.editor.said.emit(str(problem))
                return
        self.editor.with_upgrade(start)

    def edit(self, flight: FlightFrames, label: str, changes: Changes) -> None:
        self.editor.edit_many(label, [ItemEdit(flight.name_of(x), y) for x, y in changes.items()])

    def announce(self, flight: FlightFrames, frames: list[int]) -> None:
        editor = self.editor
        for item in map(flight.name_of, frames):
            if item != editor.item:
                editor.changed_elsewhere.emit(item)
            if item == editor.item or (editor.project and editor.project.unsaved):
                editor.changed.emit()

    def go_to(self, flight: FlightFrames, frame: int) -> None:
        if flight.name_of(frame) != self.editor.item:
            self.editor.go_to(flight.name_of(frame))

    def _mark_absent(self) -> None:
        """Of the person whom the user has come to fix, or else of those who are missing."""
        editor = self.editor
        wanted = editor.wanted_track(editor.document)
        if tracks := [wanted] if wanted else carried.missing_tracks(editor.annotation):
            editor.forget_aim()
            editor.edit(tr("mark as absent"), partial(carried.mark_absent, tracks=tracks))
        else:
            editor.said.emit(tr("No carried person is lost or rejected on this image"))

    def _note_age(self) -> None:
        self._is_new = bool(self.editor.project and not self.editor.project.store.exists)

    def _follow_files(self, changes: StoreChanges) -> None:
        if project := self.editor.project:
            own = project.store.folders_of(project.annotator)
            for item in {file.item for file in changes.files if file.folder in own}:
                self._follow_item(item)

    def _follow_item(self, item: str | None) -> None:
        if self._last and (frame := self._last.frame_named(item or "")) is not None:
            self.frames_changed.emit(self._last, [frame])


class VideoSource(FlightSource):
    view: VideoView

    def __init__(self, view: VideoView) -> None:
        super().__init__(view)
        self._flights: dict[VideoDocument, VideoFrames] = {}
        self._limit: int | None = None
        view.editor.applied.connect(self._follow_edit)  # SAM may answer after the user has left
        view.reopening.connect(self.closed)

    def place_of(self, document: PictureDocument) -> Place | None:
        assert isinstance(document, FrameDocument)
        flight = self._flights.setdefault(document.document, VideoFrames(document.document))
        flight.look = self.view.player.look
        return (flight, document.frame) if document.frame < len(flight) else None

    def span_around(self, flight: FlightFrames, frame: int) -> range:
        chosen = self.view.player.chosen
        return chosen if len(chosen) > 1 and frame in chosen else range(len(flight))

    def saved_jobs(self) -> Callable[[Task], list[CarryJob]]:
        videos = self.view.editor.project
        documents = [videos.document(each) for each in videos.sequences] if videos else []

        def find(_: Task) -> list[CarryJob]:
            begun = (x for x in documents if has_saved_jobs(x.store, x.annotator))
            flights = (self._flights.setdefault(x, VideoFrames(x)) for x in begun)
            return [job for flight in flights for job in load_jobs(flight)]

        return find

    def edit(self, flight: FlightFrames, label: str, changes: Changes) -> None:
        assert isinstance(flight, VideoFrames)
        self.view.editor.edit_video(label, partial(flight.make, changes))
        self.frames_changed.emit(flight, list(changes))

    def announce(self, flight: FlightFrames, frames: list[int]) -> None:
        if frames:
            self.editor.changed.emit()
            self.frames_changed.emit(flight, frames)

    def go_to(self, flight: FlightFrames, frame: int) -> None:
        self.view.player.pause()
        self.view.player.seek(frame)

    def follow_jobs(self, jobs: list[CarryJob]) -> None:
        """Playing waits for the carrying. Videos that are no longer needed free their memory."""
        player, limit = self.view.player, None
        for document, flight in list(self._flights.items()):
            own = [job for job in jobs if job.flight is flight]
            if document is self.editor.saved_document:
                reached = (y for x in own if x.step > 0 for y in x.anchors.values())
                limit = min(reached, default=None)
            elif not own:
                flight.close()
        if limit != self._limit:  # a running tracker sets one too
            player.limit = self._limit = limit

    def shut_down(self) -> None:
        for flight in self._flights.values():
            flight.close()

    def _follow_edit(self, document: PictureDocument) -> None:
        if place := self.place_of(document):
            self.frames_changed.emit(place[0], [place[1]])
