"""One video or folder of frames, with its label file."""

from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Track
from skyloupe.core.translation import tr
from skyloupe.formats import cvat_tracks
from skyloupe.formats.layouts.sequences import side_files
from skyloupe.formats.layouts.sequences.recording import Channel, Recording
from skyloupe.formats.track_files import TrackLabels
from skyloupe.formats.video_tracks import SeveralTargetsError
from skyloupe.media.footage import open_frames, video_orientation
from skyloupe.media.frames import Frames
from skyloupe.media.orientation import Orientation
from skyloupe.project.sequences.relinking import ContentId


@dataclass(eq=False)
class Sequence:
    """Plain data, which can be sent to a worker. Its set holds the annotator's work on it."""

    name: str
    channel: Channel
    recording: Recording
    other_labels: Path | None  # those of its other camera
    content: ContentId
    held_back: Path | None = None  # the header of work under its name that is of other footage
    labels: TrackLabels | None = None
    attributes: frozenset[str] = frozenset()
    problem: SkyloupeError | None = None  # with its labels or its name
    layout: str = ""  # the benchmark that is laid out like it, if any
    tracks_length: int = 0  # of a label file with several targets, once its tracks are read
    _frame_count: int | None = field(default=None, repr=False)

    @property
    def truth(self) -> Track | None:
        """Its labels, unless they give the first box only, as the challenge's test sets do."""
        return self.labels.track if self.labels and len(self.labels.track) > 1 else None

    @property
    def is_unusable(self) -> bool:
        """Whether its problem stops more than the scoring of trackers."""
        return bool(self.problem) and not isinstance(self.problem, SeveralTargetsError)

    @property
    def length(self) -> int:
        """Its labels stand in for its footage until that is opened, which takes time."""
        if self.truth:
            return max(len(self.truth), self._frame_count or 0)
        return self.frame_count() or self.tracks_length

    def stated_length(self) -> int:
        """Its length whatever its labels cover, or 0 if nothing tells it."""
        labels = self.recording.labels
        return (side_files.stated_length(labels) if labels else 0) or self.frame_count()

    def frame_count(self) -> int:
        """Of its footage, or 0 if that cannot be read."""
        if self._frame_count is None:
            self._frame_count = 0
            with suppress(SkyloupeError):  # reported where the frames are wanted
                self.open_frames().close()
        return self._frame_count

    @cached_property
    def orientation(self) -> Orientation | None:
        """How its video is shown: by the rotation tag, unless the labels were made without that."""
        tagged = video_orientation(self.recording.media)
        if tagged and tagged.upright != tagged.stored and self._labels_ignore(tagged):
            return Orientation(tagged.stored)
        return tagged

    @property
    def is_turned(self) -> bool:
        return bool(self.orientation and self.orientation.is_turned)

    def open_frames(self) -> Frames:
        """Opens its frames, which the caller closes."""
        if (media := self.recording.media) is None:
            text = tr("{name}: there are only labels, and no frames")
            raise clash_in(self.recording) or SkyloupeError(text.format(name=self.name))
        if self.content.has_changed():  # or the work would be shown on other footage
            text = tr("{video}: has changed since it was opened. Open the sequences again.")
            raise SkyloupeError(text.format(video=media))
        frames = open_frames(media, self.recording.part, as_stored=not self.is_turned)
        self._frame_count = len(frames)
        return frames

    def frame_size(self) -> Box | None:
        with suppress(SkyloupeError), closing(self.open_frames()) as frames:
            return Box.of_size(*frames[0].shape[1::-1])
        return None

    def misfit(self, frames: Frames) -> str | None:
        """What the user should know of the frames, or of how they fit the labels."""
        if not frames.notice and self.truth and len(frames) != (labelled := len(self.truth)):
            text = tr("{path}: {frames:,} frames, but the labels have {labelled:,}.")
            return text.format(path=frames.path, frames=len(frames), labelled=labelled)
        if not frames.notice and self.orientation != video_orientation(frames.path):
            text = tr(
                "{video}: its rotation tag is ignored, since the labels were made without it."
            )
            return text.format(video=frames.path)
        return frames.notice

    def _labels_ignore(self, tagged: Orientation) -> bool:
        """Whether they state the stored frames' size, or have boxes that only those can hold."""
        path, task = self.recording.labels, self.recording.task
        with suppress(SkyloupeError):  # reported where the labels are read
            is_cvat = path and path.suffix.lower() == ".xml"
            if path and is_cvat and (size := cvat_tracks.read(path, None, task).frame):
                return size == tagged.stored
        if not self.labels:
            return False
        corners = self.labels.track.boxes[self.labels.track.has_area, :2]
        fits_stored, fits_upright = (
            (corners < (size.width, size.height)).all() for size in (tagged.stored, tagged.upright)
        )
        return bool(fits_stored and not fits_upright)


def clash_in(recording: Recording) -> SkyloupeError | None:
    if not recording.clash:
        return None
    return SkyloupeError(
        tr(
            "These would be one sequence, so none is used: {files}. Rename or move one, "
            "or name the one to use in the place of the folder."
        ).format(files=", ".join(map(str, recording.clash)))
    )
