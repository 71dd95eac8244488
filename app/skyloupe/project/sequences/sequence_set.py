"""A set of sequences: their frames, their labels, and the user's corrections."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skyloupe.core.corrections import Corrections
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Flags, Track, runs_of
from skyloupe.core.translation import tr
from skyloupe.core.wording import first_and_more
from skyloupe.formats import track_files
from skyloupe.formats.track_files import TrackLabels
from skyloupe.media.folders import STORE_FOLDER
from skyloupe.media.footage import open_frames
from skyloupe.media.frames import Frames
from skyloupe.media.output_guard import OutputGuard
from skyloupe.project.record_file import UnusableFileError
from skyloupe.project.saving import DocumentSet
from skyloupe.project.sequences.discovery import (
    MAX_DEPTH,
    Channel,
    FoundSequence,
    Recording,
    SkipFolder,
    find_sequences,
    skip_none,
)
from skyloupe.project.sequences.relinking import Attachment, ContentId, relink
from skyloupe.project.sequences.track_document import TrackDocument
from skyloupe.project.sequences.track_index import TRACKS_FOLDER
from skyloupe.project.store import Store


@dataclass(eq=False)
class Sequence:
    name: str
    channel: Channel
    recording: Recording
    other_labels: Path | None  # those of its other camera
    document: TrackDocument
    content: ContentId
    held_back: Path | None = None  # corrections under its name that were made for other footage
    labels: TrackLabels | None = None
    attributes: frozenset[str] = frozenset()
    problem: SkyloupeError | None = None  # with its labels or its name
    _frame_count: int | None = field(default=None, repr=False)

    def open_frames(self) -> Frames:
        """The caller closes them."""
        if (media := self.recording.media) is None:
            raise _clash_in(self.recording) or SkyloupeError(
                f"{self.name}: there are only labels, and no frames"
            )
        if self.content.has_changed():  # or the corrections would be shown on other footage
            text = tr("{video}: has changed since it was opened. Open the sequences again.")
            raise SkyloupeError(text.format(video=media))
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

    @property
    def held_back_notice(self) -> str | None:
        if not self.held_back or self.document.corrections != Corrections():
            return None
        return tr(
            "{sequence} is not the video that was corrected under this name. "
            "Those corrections are kept, but not used."
        ).format(sequence=self.name)

    def use_held_back(self) -> None:
        """For a video that the user knows to be the same, as after it was encoded again."""
        if self.held_back:
            self.document.copy_from(self.held_back)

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
        if isinstance(self.document.problem, UnusableFileError):  # its edits would be left out
            raise self.document.problem
        if gaps := runs_of(~known):
            raise SkyloupeError(
                f"{self.name}: nothing is said of frames {describe_frames(gaps[0])}. "
                "Give them boxes, or mark them as absent."
            )
        track_files.write_labels(path, track, self.labels.extras if self.labels else {})


class SequenceSet(DocumentSet):
    """Reads every label file, and decodes no frames."""

    def __init__(
        self,
        path: Path,
        *,
        channel: Channel = Channel.THERMAL,
        project: Path | None = None,
        skip: SkipFolder = skip_none,
    ) -> None:
        """Nothing is read in a subfolder that `skip` accepts."""
        found = find_sequences(path, skip)
        self.path, self.store = path, Store.open(path, project)
        self.channels = [x for x in Channel if any(x in each.recordings for each in found)]
        if channel is Channel.VISIBLE and channel not in self.channels:
            raise SkyloupeError(f"{path}: no sequence here has visible labels or video")
        self.channel = channel if channel in self.channels else self.channels[0]
        self.files = [x for each in found for y in each.recordings.values() for x in y.paths]
        self.files += (unused := [x for each in found for x in each.unused])
        self._listed: dict[Path, dict[str, frozenset[str]]] = {}
        self._root = path if path.is_dir() else path.parent
        self._stores = self._find_stores(found, skip)
        attached = [(x, self._attachment(x)) for x in found if self.channel in x.recordings]
        self._notices = relink([x for _, x in attached], self._stores, skip)
        self.sequences = [self._read(*each) for each in attached]
        if others := [each.name for each in found if self.channel not in each.recordings]:
            self._notices.append(
                f"Left out, having no {self.channel} recording: {', '.join(others)}."
            )
        if unused and path.is_dir():
            self._notices.append(
                tr("Not used, since a sequence has one video for each camera: {files}.").format(
                    files=first_and_more([str(each) for each in unused])
                )
            )

    @property
    def notices(self) -> list[str]:
        return self._notices + [x for each in self.sequences if (x := each.held_back_notice)]

    def is_like(self, other: "SequenceSet") -> bool:
        """Whether it is the same set, read again."""
        return (self.path, self.channel) == (other.path, other.channel)

    def refuse_own_file(self, path: Path) -> None:
        """No export may replace a video or the original labels, of either camera."""
        try:
            OutputGuard(self.files).check_not_input(path)
        except SkyloupeError as error:
            raise SkyloupeError(
                f"{path}: part of the dataset, which is never changed. Choose another name."
            ) from error

    def _open_documents(self) -> Iterable[TrackDocument]:
        return (each.document for each in self.sequences)

    def _find_stores(self, found: list[FoundSequence], skip: SkipFolder) -> list[Store]:
        """A part of the set that was corrected on its own goes on with the store made then."""
        root, places = self._root.resolve(), {self._place_of(each) for each in found}
        folders = {folder for place in places for folder in (place, *place.parents)}
        for name, subfolders, _ in os.walk(root) if self.path.is_dir() else ():
            folders.add(folder := Path(name))  # its videos may all have moved to other folders
            below = folder.relative_to(root)
            subfolders[:] = [
                x
                for x in (subfolders if len(below.parts) < MAX_DEPTH else ())
                if not (x[0] == "." or x == STORE_FOLDER or folder / x in places)
                and not skip(self._root / below / x)
            ]
        inner = (x for x in folders if self.store.media in x.parents)
        return [
            *(
                Store(folder, folder / STORE_FOLDER)
                for folder in sorted(inner, reverse=True)
                if (folder / STORE_FOLDER / TRACKS_FOLDER).is_dir()
            ),
            self.store,
        ]

    def _place_of(self, found: FoundSequence) -> Path:
        return self._root.resolve() / found.place.relative_to(self._root)

    def _attachment(self, found: FoundSequence) -> Attachment:
        place = self._place_of(found)
        store = next(each for each in self._stores if place.is_relative_to(each.media))
        item = (place.relative_to(store.media) / self.channel).as_posix()
        return Attachment(store, item, ContentId(found.recordings[self.channel]))

    def _read(self, found: FoundSequence, link: Attachment) -> Sequence:
        recording = found.recordings[self.channel]
        others = (
            x.labels for channel, x in found.recordings.items() if channel is not self.channel
        )
        sequence = Sequence(
            found.name,
            self.channel,
            recording,
            next(others, None),
            TrackDocument(link.store, link.item, link.content.get, link.file),
            link.content,
            link.held_back,
            problem=_clash_in(recording),
        )
        try:
            if recording.labels:
                sequence.labels = track_files.read_labels(recording.labels)
                sequence.attributes = sequence.labels.attributes
        except SkyloupeError as problem:
            sequence.problem = problem
        try:
            sequence.attributes = self._attributes(self._place_of(found)) or sequence.attributes
        except SkyloupeError as problem:
            self._notices.append(f"{problem}. It is left out of the attribute table.")
        return sequence

    def _attributes(self, place: Path) -> frozenset[str]:
        """From where Anti-UAV410 and Anti-UAV300 keep them."""
        split = place.parent
        for folder in (split / "att", split.parent / "annos" / split.name / "att"):
            if (flags := folder / f"{place.name}.txt").is_file():
                self.files.append(flags)
                return track_files.read_flags(flags)
        listing = split.parent / "label_new" / f"{split.name}.json"
        if listing not in self._listed:
            self._listed[listing] = {}
            if listing.is_file():
                self.files.append(listing)
                self._listed[listing] = track_files.read_attribute_names(listing)
        return self._listed[listing].get(place.name, frozenset())


def _clash_in(recording: Recording) -> SkyloupeError | None:
    if not recording.clash:
        return None
    return SkyloupeError(
        tr("These would be one sequence, so none is used: {files}. Rename or move one.").format(
            files=", ".join(map(str, recording.clash))
        )
    )


def describe_frames(frames: range) -> str:
    """For users, frames count from 1, like the lines of a result file."""
    return f"{frames.start + 1}–{frames.stop}" if len(frames) > 1 else f"{frames.stop}"
