"""The masks on the frames of videos, as a truth."""

from functools import partial
from pathlib import Path

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr
from skyloupe.features.comparison.layers import Layer, LayerMask
from skyloupe.features.detection.saved_maps import VideoFrame
from skyloupe.media.frame_origin import FrameOrigin
from skyloupe.media.frames import VIDEO_SUFFIXES
from skyloupe.media.picture import Picture, fingerprint_of
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.project.sequences.video_dataset import FrameReader, as_still, masked_frames
from skyloupe.project.sequences.video_sets import is_video_set
from skyloupe.project.store import Store
from skyloupe.project.stored_files import VIDEOS


def is_video_truth(path: Path, project: Path | None) -> bool:
    """Whether a path is a video, or a folder of them that somebody has annotated."""
    if not path.is_dir():
        return path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES
    return (Store.open(path, project).folder / VIDEOS).is_dir() and is_video_set(path, project)


class VideoLayer(Layer):
    """The frames that have a mask or are finished, named as `skyloupe frames` names them."""

    def __init__(self, videos: SequenceSet, sequences: list[Sequence]) -> None:
        self._videos, self._reader = videos, FrameReader()
        self.places = masked_frames(videos, sequences)
        self._sizes: dict[Sequence, Box] = {}
        super().__init__(videos.path.resolve().name, str(videos.path), list(self.places), None)
        self.layout = tr("masks on the frames of videos")

    @classmethod
    def open(cls, path: Path, project: Path | None, annotator: str | None) -> "VideoLayer":
        videos = SequenceSet(path, project=project, annotator=annotator)
        videos.check_annotator()
        if not (layer := cls(videos, videos.sequences)).entries:
            text = tr("{path}: no frame has a mask. To score boxes, use score tracks.")
            raise SkyloupeError(text.format(path=path))
        return layer

    def arguments(self) -> list[str | Path]:
        """The command's options that open the same work again."""
        store, annotator = self._videos.store, self._videos.annotator
        words: list[str | Path] = ["--project", store.folder] if store.is_apart else []
        return [*words, f"--annotator={annotator}"] if annotator else words

    def read(self, entry: str) -> LayerMask:
        sequence, number = self.places[entry]
        document = self._videos.document(sequence)
        if problem := document.problem or (sequence.problem if sequence.is_unusable else None):
            raise problem
        if sequence not in self._sizes:
            self._sizes[sequence] = self.picture_of(entry).frame
        frame = self._sizes[sequence]
        annotation = as_still(document.video.at(number), frame)
        return LayerMask.of(self._videos.path, frame, annotation, Mask())

    def picture_of(self, entry: str) -> Picture:
        rgb = self._reader.read(*self.places[entry])
        return Picture(rgb, fingerprint_of(rgb))

    def frame_of(self, entry: str) -> VideoFrame:
        sequence, number = self.places[entry]
        origin = FrameOrigin(sequence.name, number, sequence.content.get() or "")
        reading = sequence.recording.part, sequence.is_turned
        return VideoFrame(origin, repr(reading), partial(self.picture_of, entry))
