"""The annotated frames of a set of videos, as a dataset of stills."""

import io
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock

from PIL import Image

from skyloupe.core.annotation import Annotation
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.media.footage import as_rgb
from skyloupe.media.frame_origin import FrameOrigin, exif_with
from skyloupe.media.frames import Frames
from skyloupe.media.picture import Fingerprint, Rgb
from skyloupe.project.dataset import Dataset, DatasetItem
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.sequence_set import SequenceSet


class FrameReader:
    """Reads frames as RGB, with one video open at a time. Any thread may use it."""

    def __init__(self) -> None:
        self._open: tuple[Sequence, Frames] | None = None
        self._lock = Lock()

    def read(self, sequence: Sequence, frame: int) -> Rgb:
        with self._lock:
            if not self._open or self._open[0] is not sequence:
                self.close()
                self._open = sequence, sequence.open_frames()
            return as_rgb(self._open[1][frame])

    def close(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None


def masked_frames(
    videos: SequenceSet, sequences: list[Sequence]
) -> dict[str, tuple[Sequence, int]]:
    """The frames that have a mask or are confirmed empty, by the names of their stills."""
    places: dict[str, tuple[Sequence, int]] = {}
    for sequence in sequences:
        document = videos.document(sequence)
        with document.video.lock:
            records = sorted(document.video.records.items())
        marked = [frame for frame, x in records if x.instances or x.status.finished]
        if document.problem or sequence.is_unusable:  # reported when the first is read
            marked = marked[:1] or [0]
        places |= {f"{sequence.name}_{frame:06}.png": (sequence, frame) for frame in marked}
    return places


@dataclass(eq=False)
class VideoDataset(Dataset):
    """Its items are named as `skyloupe frames` names them. Close it after use."""

    sequences: SequenceSet
    places: dict[str, tuple[Sequence, int]]
    left_out: Counter[str]  # of all the videos, and reported with the first item
    _reader: FrameReader = field(default_factory=FrameReader)

    @classmethod
    def of(cls, sequences: SequenceSet) -> "VideoDataset":
        """Lists the frames that have a mask or are confirmed empty."""
        places: dict[str, tuple[Sequence, int]] = {}
        classes, boxed, left_out = [], 0, Counter[str]()
        for sequence in sequences.sequences:
            document = sequences.document(sequence)
            video = document.video
            places |= (marked := masked_frames(sequences, [sequence]))
            classes += [video.tracks[track].class_name for track in video.used_tracks]
            left_out += document.left_out()
            boxed += bool(video.used_tracks and not marked)
        if not places:
            text = tr(
                "{path}: no frame has a mask. Tracks of boxes are exported with --to cvat or mot."
            )
            raise SkyloupeError(text.format(path=sequences.path))
        notices = sequences.notices
        if boxed:
            notices.append(tr("Left out: videos with no mask ({count:,}).").format(count=boxed))
        about = list(places), list(dict.fromkeys(classes)), notices
        media = sequences.store.media
        return cls(sequences.path, "Skyloupe", media, *about, sequences, places, left_out)

    def read(self, item: str) -> DatasetItem:
        sequence, frame = self.places[item]
        document = self.sequences.document(sequence)
        if problem := document.problem or (sequence.problem if sequence.is_unusable else None):
            raise problem
        image = Image.fromarray(self._reader.read(sequence, frame))
        # Splits keep the frames of one video together by this.
        exif = exif_with(FrameOrigin(sequence.name, frame, sequence.content.get() or ""))
        image.save(data := io.BytesIO(), "PNG", compress_level=3, exif=exif)
        size = Fingerprint(image.width, image.height, "")
        annotation = as_still(document.video.at(frame), size.frame)
        skipped = self.left_out if item == self.items[0] else {}
        return DatasetItem(annotation, size, skipped=skipped, embedded=data.getvalue())

    def own_places(self) -> list[Path]:
        return [*self.sequences.files, self.sequences.store.folder]

    def attributes_of(self, item: str) -> Mapping[str, str]:
        return {}

    def close(self) -> None:
        self._reader.close()


def as_still(shown: Annotation, frame: Box) -> Annotation:
    """Without tracks or proposals. A still's boxes are whole pixels inside the picture."""
    objects = []
    for each in shown.objects:
        box = None if each.mask else each.box.overlap(frame)
        objects.append(replace(each, rect=box.rect if box else None, track=None, linked=False))
    return replace(shown, proposals=(), waiting=()).with_objects(objects)
