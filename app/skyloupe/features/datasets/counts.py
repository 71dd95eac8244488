"""How many images a dataset has in each state, for the dialogs that export it or train on it."""

from collections import Counter
from dataclasses import dataclass

from skyloupe.core.annotation import Status
from skyloupe.core.progress import OnProgress
from skyloupe.features.datasets.statistics.quality import is_own_work
from skyloupe.features.datasets.survey import survey
from skyloupe.project.dataset import Dataset, is_split, splits_of
from skyloupe.project.sequences.sequence_set import SequenceSet


@dataclass(frozen=True, slots=True, kw_only=True)
class ImageCounts:
    done: int
    empty: int
    begun: int  # unfinished, but with masks
    verified: int
    held_back: list[str]  # why, for each such image
    is_split: bool
    is_verifiable: bool = False


def count_frames(sequences: SequenceSet) -> ImageCounts:
    """Counts the annotated frames of videos, without decoding any."""
    videos = (sequences.document(each).video for each in sequences.sequences)
    frames = [frame for video in videos for frame in video.everything().frames.values() if frame]
    states = Counter((frame.status.finished, bool(frame.instances)) for frame in frames)
    done, empty, begun = states[True, True], states[True, False], states[False, True]
    return ImageCounts(
        done=done, empty=empty, begun=begun, verified=0, held_back=[], is_split=False
    )


def count_images(dataset: Dataset, on_progress: OnProgress | None = None) -> ImageCounts:
    images, _ = survey(dataset, on_progress)
    return ImageCounts(
        done=sum(image.status is Status.DONE for image in images),
        empty=sum(image.status is Status.CONFIRMED_EMPTY for image in images),
        begun=sum(bool(image.targets) and not image.status.finished for image in images),
        verified=sum(image.verified for image in images),
        held_back=[image.problem for image in images if image.problem],
        is_split=is_split(splits_of(dataset)),
        is_verifiable=is_own_work(dataset),
    )
