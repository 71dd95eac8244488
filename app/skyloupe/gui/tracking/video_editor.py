"""The editor for the frame that the player shows."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from skyloupe.core import colours
from skyloupe.core.annotation import Annotation, Instance
from skyloupe.core.carried import marked_or_carried
from skyloupe.core.keyframes import TARGET, is_target
from skyloupe.features.loupe.nearby import instances_near_frame, last_masked_before
from skyloupe.gui.common.theme import track_colour
from skyloupe.gui.editor.flight_frame import FlightFrame
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.gui.tracking.player import Player
from skyloupe.project.saving import PictureDocument
from skyloupe.project.sequences.frame_document import FrameDocument
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.project.sequences.video_annotation import VideoAnnotation
from skyloupe.project.sequences.video_document import VideoDocument
from skyloupe.project.sequences.video_edit import VideoEdit
from skyloupe.project.store_watcher import StoreChanges

Result = TypeVar("Result")


class VideoEditor(PictureEditor):
    """Commands on tracks act on the active `track`, which the selection follows over the frames."""

    track_changed = Signal()

    keeps_boxes = True

    project: SequenceSet | None
    document: FrameDocument | None

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.player = Player(self)
        self.track: str | None = None
        self._video: VideoDocument | None = None
        self._is_picked = False  # the next new object goes to `track`, wherever it lies
        self._follows = True
        self.changed.connect(self._follow_selection)
        self.player.shown.connect(self._show_frame)

    @property
    def saved_document(self) -> VideoDocument | None:
        return self._video

    @property
    def video(self) -> VideoAnnotation:
        return self._video.video if self._video else VideoAnnotation(None, int)

    @property
    def classes(self) -> list[str]:
        own = (info.class_name for info in self.video.tracks.values())
        return list(dict.fromkeys([*super().classes, *own]))

    @property
    def nearby_instances(self) -> list[Instance]:
        return instances_near_frame(self.video, self.document.frame) if self.document else []

    @property
    def is_starting_track(self) -> bool:
        return self._is_picked and self.track is None

    def flight_frame(self) -> FlightFrame | None:
        """None while the video plays, when the view holds still and there are no ghosts."""
        if not (self.document and (display := self.display)) or self.player.playing:
            return None
        return FlightFrame(self._video, self.document.frame, lambda: display.picture.rgb, tuple)

    def previous_frame(self) -> FlightFrame | None:
        if not (self.document and self.display):
            return None
        if (frame := last_masked_before(self.video, self.document.frame)) is None:
            return None
        instances = marked_or_carried(self.video.stored(frame))
        return FlightFrame(self._video, frame, self.player.reader_of(frame), lambda: instances)

    def colour_of(self, instance: Instance | None) -> str:
        return self.colour_of_track(instance.track if instance else self.track)

    def colour_of_track(self, track: str | None) -> str:
        info = self.video.tracks.get(track or "")
        return track_colour(info.number) if info and not is_target(track) else colours.TRUTH

    def number_of(self, instance: Instance) -> int | None:
        info = self.video.tracks.get(instance.track or "")
        return info.number if info else None

    def open(self, project: SequenceSet, sequence: Sequence) -> None:
        self._leave()
        self.project, self._video = project, project.document(sequence)
        self.class_name, self._is_picked, self._follows = project.store.classes[0], False, True
        self.poller.watch(project.store)
        self._activate(next(iter(self.video.used_tracks), None))
        self.player.open(sequence)

    def select(self, ids: Iterable[str]) -> None:
        self._follows = False  # until something is selected
        super().select(ids)

    def aim_at(self, track: str) -> None:
        self._is_picked = False
        self._activate(track)
        super().aim_at(track)

    def pick_track(self, track: str | None) -> None:
        """Makes a track the active one. With None, the next object starts a new track."""
        self.leaving.emit()
        self._is_picked, self._follows = True, track is not None
        self._activate(track)
        self._select_track()
        self.changed.emit()

    def apply(
        self, label: str, annotation: Annotation, document: PictureDocument, *, typing: bool = False
    ) -> None:
        super().apply(label, annotation, document, typing=typing)
        if self._is_picked and (self.selected or self.track is None):
            self._is_picked = False
            self._activate(self.track)
            self.changed.emit()

    def edit_video(self, label: str | None, change: Callable[[VideoEdit], Result]) -> Result:
        """Makes an edit that may span frames. With no `label`, undo leaves it alone."""
        assert self._video
        result = self._video.edit(label, change)
        if self.proposal and any(each.track == self.proposal.track for each in self.selected):
            self._select_track()  # or Del, meant for a new proposal, would hit the label under it
        self.edited.emit()
        self.changed.emit()
        return result

    def step_history(self, *, redo: bool) -> None:
        """Goes to where the change is, so that nothing is undone out of sight."""
        if self._video:
            before = self.annotation
            frame = self._video.redo() if redo else self._video.undo()
            self._select_track()
            self.edited.emit()
            self._announce_step(before)
            self.changed.emit()
            if frame is not None:
                self.player.seek(frame)

    def _follow_files(self, changes: StoreChanges) -> None:
        if self.project and self._video in self.project.refresh(changes.others):
            self._select_track()
            self.edited.emit()
        super()._follow_files(changes)

    def _with_tracks(self, annotation: Annotation, document: PictureDocument) -> Annotation:
        is_chosen = isinstance(document, FrameDocument) and document.insist
        return annotation if is_chosen else super()._with_tracks(annotation, document)

    def _leave(self) -> None:
        if self.document:
            self.leaving.emit()
        self.document = self.display = None
        self.item_changed.emit()

    def _show_frame(self) -> None:
        player, old = self.player, self.document
        display = player.display if player.has_pixels else None
        if old and old.frame == player.frame and player.display:  # perhaps in other colours
            if display is not self.display:
                self.display = display
                self.enhancement_changed.emit()
            return
        self._leave()
        if self._video and player.display and player.length:
            image = player.display.picture.fingerprint
            self.document, self.display = FrameDocument(self._video, player.frame, image), display
            self._activate(self.track)
            self._select_track()
            self.loaded.emit()
        self.changed.emit()

    def _activate(self, track: str | None) -> None:
        is_new, self.track = track != self.track, track
        if info := self.video.tracks.get(track or ""):
            self.class_name = info.class_name if is_new else self.class_name
        if self.document:
            # A benchmark has one target, so what is drawn corrects it, however far off it was.
            insist = self._is_picked or (track == TARGET and self.video.labels is not None)
            self.document = replace(self.document, track=track, insist=insist)
        if is_new:
            self.track_changed.emit()

    def _select_track(self) -> None:
        """Takes up the active track's proposal on this frame, or else its instance."""
        track, annotation = self.track if self._follows else None, self.annotation
        self._proposal_id = next((x.id for x in annotation.proposals if x.track == track), None)
        own = (x.id for x in annotation.objects if x.track == track and not annotation.proposals)
        self._selection = frozenset(own)

    def _follow_selection(self) -> None:
        if chosen := next(iter(self.chosen), None):
            self._follows = True
            if chosen.track != self.track:
                self._is_picked = False
                self._activate(chosen.track)
            self.class_name = chosen.class_name
        elif self.track not in self.video.tracks and not self.is_starting_track:
            self._activate(next(iter(self.video.used_tracks), None))
