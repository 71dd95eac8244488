"""The frames of a flight of stills, or of a video, as carrying and its review see them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from skyloupe.core import carried
from skyloupe.core.annotation import Annotation, CarryNote, NoteKind
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.media.frames import Frames
from skyloupe.media.palettes import Colouring
from skyloupe.media.picture import Fingerprint, Picture, read_picture
from skyloupe.project.flights import Flight
from skyloupe.project.project import Project
from skyloupe.project.sequences.frame_edits import set_frame
from skyloupe.project.sequences.video_document import VideoDocument
from skyloupe.project.sequences.video_edit import VideoEdit
from skyloupe.project.store import Store

Change = Callable[[Annotation], Annotation]
Changes = Mapping[int, Change]  # by frame


class FlightFrames(ABC):
    """One annotator's work on frames that count from 0. Any thread may read it."""

    store: Store
    key: str  # identifies it in the store
    title: str
    is_flight = True  # otherwise only their pixels can tell whether its frames belong together

    @property
    @abstractmethod
    def annotator(self) -> str:
        """Their present name, since they may be renamed."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def name_of(self, frame: int) -> str:
        """What users call a frame. It stays the same when other frames are added."""

    @abstractmethod
    def frame_named(self, name: str) -> int | None: ...

    @abstractmethod
    def annotated(self) -> Iterable[int]:
        """The frames that may hold anything."""

    @abstractmethod
    def annotation(self, frame: int) -> Annotation: ...

    @abstractmethod
    def read(self, frame: int) -> Picture: ...

    @abstractmethod
    def update(self, changes: Changes, image: Fingerprint | None) -> None:
        """Saves what undo leaves alone. A still needs the `image` that it was worked out on."""

    @abstractmethod
    def number_of(self, track: str) -> int | None:
        """The number that users see. It is None if the track no longer exists."""


@dataclass(unsafe_hash=True)
class StillFrames(FlightFrames):
    project: Project
    flight: Flight = field(hash=False)

    def __post_init__(self) -> None:
        self.store = self.project.store
        self.key, self.title = self.flight.id, self.flight.title
        self.is_flight = self.flight.is_flight

    @property
    def annotator(self) -> str:
        return self.project.annotator

    def __len__(self) -> int:
        return len(self.flight.items)

    def name_of(self, frame: int) -> str:
        return self.flight.items[frame]

    def frame_named(self, name: str) -> int | None:
        return self._frames.get(name)

    def annotated(self) -> Iterable[int]:
        return range(len(self))

    def annotation(self, frame: int) -> Annotation:
        document = self.project.open_document(item := self.name_of(frame))
        return document.annotation if document else self.project.read(item)[0]

    def read(self, frame: int) -> Picture:
        return read_picture(self.project.path_of(self.name_of(frame)))

    def update(self, changes: Changes, image: Fingerprint | None) -> None:
        assert image
        for frame, change in changes.items():
            with self.project.borrowed(self.name_of(frame), image) as document:
                new = change(document.annotation)
                if document.problem and not document.can_save(new):
                    raise document.problem
                document.update(new)

    def number_of(self, track: str) -> int | None:
        return carried.number_in(track) or 0

    def highest_number(self) -> int:
        """Of the tracks on all the frames."""
        highest = 0
        for frame in self.annotated():
            try:
                annotation = self.annotation(frame)
            except SkyloupeError:
                continue  # reported where the image is listed
            tracks = [x.track for x in annotation.objects + annotation.proposals]
            tracks += [note.track for note in annotation.carried]
            highest = max([highest, *(carried.number_in(x) or 0 for x in tracks)])
        return highest

    @cached_property
    def _frames(self) -> dict[str, int]:
        return {item: frame for frame, item in enumerate(self.flight.items)}


@dataclass(unsafe_hash=True)
class VideoFrames(FlightFrames):
    """`look` is how the user sees the frames, and SAM is shown the same."""

    document: VideoDocument
    look: Colouring = field(default_factory=Colouring, compare=False)
    _frames: Frames | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        sequence = self.document.sequence
        self.store = self.document.store
        self.key, self.title = f"video:{sequence.name}/{sequence.channel}", sequence.name

    @property
    def annotator(self) -> str:
        return self.document.annotator

    def __len__(self) -> int:
        return self.document.sequence.frame_count()

    def name_of(self, frame: int) -> str:
        return str(frame + 1)

    def frame_named(self, name: str) -> int | None:
        return int(name) - 1 if name.isdecimal() and 0 < int(name) <= len(self) else None

    def annotated(self) -> Iterable[int]:
        video = self.document.video
        with video.lock:
            noted = [x for x, record in video.records.items() if record.carried or record.proposals]
        return range(max(0, min(noted) - 1), min(max(noted) + 2, len(self))) if noted else ()

    def annotation(self, frame: int) -> Annotation:
        """A video keeps absences with its tracks. Here they are notes, as on a still."""
        video = self.document.video
        shown = video.at(frame)
        for track in (x for x, info in video.tracks.items() if info.is_absent(frame)):
            shown = carried.mark_absent(shown, [track])
        return shown

    def read(self, frame: int) -> Picture:
        self._frames = self._frames or self.document.sequence.open_frames()
        return self.look.apply(self._frames[frame])

    def close(self) -> None:
        """Frees the decoder and its frames, until the next `read`."""
        frames, self._frames = self._frames, None
        if frames:
            frames.close()

    def update(self, changes: Changes, image: Fingerprint | None) -> None:
        def change_all(edit: VideoEdit) -> None:
            for frame, change in changes.items():
                edit[frame] = change(edit[frame])

        self.document.edit(None, change_all)

    def number_of(self, track: str) -> int | None:
        info = self.document.video.tracks.get(track)
        return info.number if info else None

    def make(self, changes: Changes, edit: VideoEdit) -> None:
        """Makes changes to frames as `annotation` gives them."""
        for frame, change in changes.items():
            stored, new = edit[frame].carried, change(self.annotation(frame))
            absent = [x.track for x in new.carried if x.kind is NoteKind.ABSENT]
            notes: list[CarryNote] = [x for x in new.carried if x.track not in absent]
            notes += [x for x in stored if x.track in absent]
            set_frame(edit, frame, replace(new, carried=tuple(notes)), None)
            for track in absent:
                edit.set_absent(track, range(frame, frame + 1), True)


def describe_frame(flight: FlightFrames, frame: int) -> str:
    """A frame in a message: a still by its file, and a video's frame by its number."""
    if isinstance(flight, StillFrames):
        return flight.name_of(frame)
    return tr("{video}, frame {frame:,}").format(video=flight.title, frame=frame + 1)
