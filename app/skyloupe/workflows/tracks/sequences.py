"""A set of sequences: their frames, their labels, and the user's corrections."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from skyloupe.core.corrections import Corrections
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Flags, Track, runs_of
from skyloupe.formats import track_files
from skyloupe.formats.track_files import Labels
from skyloupe.media.folders import STORE_FOLDER
from skyloupe.media.footage import open_frames
from skyloupe.media.frames import Frames
from skyloupe.project.saving import DocumentSet
from skyloupe.project.store import Store
from skyloupe.project.track_document import TrackDocument
from skyloupe.workflows.tracks.discovery import Channel, Found, Recording, find_sequences


@dataclass(eq=False)
class Sequence:
    name: str
    channel: Channel
    recording: Recording
    other_labels: Path | None  # those of its other camera
    document: TrackDocument
    labels: Labels | None = None
    attributes: frozenset[str] = frozenset()
    problem: SkyloupeError | None = None  # with its labels
    _frame_count: int | None = field(default=None, repr=False)

    def open_frames(self) -> Frames:
        """The caller closes them."""
        if (media := self.recording.media) is None:
            raise SkyloupeError(f"{self.name}: there are only labels, and no frames")
        frames = open_frames(media)
        self._frame_count = len(frames)
        return frames

    @property
    def fully_labelled(self) -> bool:
        """The challenge's test sets give the first box only."""
        return self.labels is not None and len(self.labels.track) > 1

    @property
    def length(self) -> int:
        if self.labels and self.fully_labelled:
            return len(self.labels.track)
        if self._frame_count is None:
            self._frame_count = 0
            with suppress(SkyloupeError):  # reported where the frames are wanted
                self.open_frames().close()
        return self._frame_count

    def misfit(self, frames: Frames) -> str | None:
        """What the user should know of the frames, or of how they fit the labels."""
        if frames.notice or len(frames) == self.length:
            return frames.notice
        return f"{frames.path}: {len(frames):,} frames, but the labels have {self.length:,}."

    def corrected(self, corrections: Corrections) -> tuple[Track, Flags]:
        """The truth, and the frames on which it is known."""
        return corrections.applied_to(self.labels.track if self.labels else None, self.length)

    def truth(self, corrections: Corrections | None) -> Track | None:
        """None unless it covers every frame: not looked at is not absent."""
        if not (corrections and corrections.change_truth):
            return self.labels.track if self.labels and self.fully_labelled else None
        track, known = self.corrected(corrections)
        return track if known.size and known.all() else None

    def export_labels(self, path: Path) -> None:
        track, known = self.corrected(self.document.corrections)
        if self.problem or not known.size:
            raise self.problem or SkyloupeError(f"{self.name}: has no labels")
        if gaps := runs_of(~known):
            raise SkyloupeError(
                f"{self.name}: nothing is said of frames {describe_frames(gaps[0])}. "
                "Give them boxes, or mark them as absent."
            )
        track_files.write_labels(path, track, self.labels.extras if self.labels else {})


class SequenceSet(DocumentSet):
    """Reads every label file, and no frames."""

    def __init__(
        self, path: Path, *, channel: Channel = Channel.THERMAL, project: Path | None = None
    ) -> None:
        found = find_sequences(path)
        self.path, self.store = path, Store.open(path, project)
        self.channels = [x for x in Channel if any(x in each.recordings for each in found)]
        if channel is Channel.VISIBLE and channel not in self.channels:
            raise SkyloupeError(f"{path}: no sequence here has visible labels or video")
        self.channel = channel if channel in self.channels else self.channels[0]
        self.notices: list[str] = []
        self._listed: dict[Path, dict[str, frozenset[str]]] = {}
        self.sequences = [self._read(each) for each in found if self.channel in each.recordings]
        if others := [each.name for each in found if self.channel not in each.recordings]:
            self.notices.append(
                f"Left out, having no {self.channel} recording: {', '.join(others)}."
            )

    def is_like(self, other: "SequenceSet") -> bool:
        """Whether it is the same set, read again."""
        return (self.path, self.channel) == (other.path, other.channel)

    def refuse_own_file(self, path: Path) -> None:
        """No export may replace a video or the original labels."""
        own = (
            x
            for each in self.sequences
            for x in (each.recording.media, each.recording.labels, each.other_labels)
        )
        if path.exists() and any(x and x.exists() and path.samefile(x) for x in own):
            raise SkyloupeError(
                f"{path}: part of the dataset, which is never changed. Choose another name."
            )

    def _open_documents(self) -> Iterable[TrackDocument]:
        return (each.document for each in self.sequences)

    def _read(self, found: Found) -> Sequence:
        recording = found.recordings[self.channel]
        others = (
            x.labels for channel, x in found.recordings.items() if channel is not self.channel
        )
        root = self.path if self.path.is_dir() else self.path.parent
        place = root.resolve() / found.place.relative_to(root)
        store = self._store_of(place)
        document = TrackDocument(store, (place.relative_to(store.media) / self.channel).as_posix())
        sequence = Sequence(found.name, self.channel, recording, next(others, None), document)
        try:
            if recording.labels:
                sequence.labels = track_files.read_labels(recording.labels)
                sequence.attributes = sequence.labels.attributes
        except SkyloupeError as problem:
            sequence.problem = problem
        try:
            sequence.attributes = self._attributes(place) or sequence.attributes
        except SkyloupeError as problem:
            self.notices.append(f"{problem}. It is left out of the attribute table.")
        return sequence

    def _store_of(self, place: Path) -> Store:
        """A part of the set that was corrected on its own goes on with the store made then."""
        for folder in takewhile(lambda each: each != self.store.media, (place, *place.parents)):
            if (folder / STORE_FOLDER / "tracks").is_dir():
                return Store(folder, folder / STORE_FOLDER)
        return self.store

    def _attributes(self, place: Path) -> frozenset[str]:
        """From where Anti-UAV410 and Anti-UAV300 keep them."""
        split = place.parent
        for folder in (split / "att", split.parent / "annos" / split.name / "att"):
            if (flags := folder / f"{place.name}.txt").is_file():
                return track_files.read_flags(flags)
        listing = split.parent / "label_new" / f"{split.name}.json"
        if listing not in self._listed:
            self._listed[listing] = {}
            if listing.is_file():
                self._listed[listing] = track_files.read_attribute_names(listing)
        return self._listed[listing].get(place.name, frozenset())


def describe_frames(frames: range) -> str:
    """For users, frames count from 1, like the lines of a result file."""
    return f"{frames.start + 1}–{frames.stop}" if len(frames) > 1 else f"{frames.stop}"
