"""Labelled frames to train a tracker on, within a bound on memory."""

from collections.abc import Sequence as Items
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.core.track import Flags, Track
from skyloupe.inference.trackers.training import Clip
from skyloupe.media.footage import as_rgb
from skyloupe.media.picture import read_picture
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.video_document import VideoDocument

LEAST_FRAMES, LEAST_VISIBLE = 20, 5  # as in the paper
FRAME_BYTES, STILL_BYTES = 1_000_000_000, 200_000_000

_STEPS_PER_TURN = 1000


@dataclass(frozen=True, slots=True, eq=False)
class LabelledSequence:
    """A sequence's truth, with the corrections made in the window."""

    sequence: Sequence
    truth: Track
    known: Flags
    visible: NDArray[np.intp]
    frame_pixels: int

    @classmethod
    def of(cls, document: VideoDocument) -> "LabelledSequence":
        """Raises if it cannot be trained on."""
        sequence, (truth, known) = document.sequence, document.video.target()
        if problem := sequence.problem or document.problem:
            raise problem
        with closing(sequence.open_frames()) as frames:
            length, size = len(frames), np.array(frames[0].shape[1::-1])
        truth, known = truth.resized(min(length, len(truth))), known[:length]
        inside = ((truth.centres >= 0) & (truth.centres < size)).all(axis=1)
        visible = np.flatnonzero((truth.boxes[:, 2:].min(axis=1) >= 1) & inside)
        if length < LEAST_FRAMES or len(visible) < LEAST_VISIBLE:
            raise SkyloupeError(
                f"{sequence.name}: has boxes on {len(visible)} of {length:,} frames, but needs "
                f"{LEAST_VISIBLE} boxes and {LEAST_FRAMES} frames"
            )
        return cls(sequence, truth, known, visible, int(size.prod()))


class ClipPool:
    """Frames in memory. Where few of them fit, others take their place every so many steps."""

    def __init__(
        self,
        labelled: Items[LabelledSequence],
        seed: int,
        *,
        grey: bool,
        on_progress: OnProgress | None,
    ) -> None:
        self._labelled, self._seed, self._grey = labelled, seed, grey
        self._on_progress = on_progress
        total = sum(len(x.visible) * x.frame_pixels for x in labelled) * (1 if grey else 3)
        self._share = min(1, FRAME_BYTES / total)
        self._turn: int | None = None
        self._clips: list[Clip] = []

    def clips(self, step: int) -> list[Clip]:
        turn = step // _STEPS_PER_TURN if self._share < 0.25 else 0
        if turn != self._turn:
            random, self._turn, self._clips = np.random.default_rng([self._seed, turn]), turn, []
            for each in self._labelled:
                self._clips.append(self._read(each, random))
                if self._on_progress:
                    self._on_progress(len(self._clips), len(self._labelled))
        return self._clips

    def _read(self, labelled: LabelledSequence, random: np.random.Generator) -> Clip:
        count = max(2, int(len(labelled.visible) * self._share))
        numbers = np.sort(random.choice(labelled.visible, count, replace=False))
        with closing(labelled.sequence.open_frames()) as frames:
            rgb = (as_rgb(frames[number]) for number in numbers.tolist())
            kept = [_grey(frame) if self._grey else frame for frame in rgb]
        return Clip(numbers, kept, labelled.truth.boxes[numbers])


def read_stills(files: list[Path]) -> list[NDArray[Any]]:
    """As many as fit, spread evenly over the files."""
    stills, room = [], STILL_BYTES
    for index in np.random.default_rng(0).permutation(len(files)):
        stills.append(_grey(read_picture(files[index]).rgb))
        if (room := room - stills[-1].nbytes) < 0:
            break
    return stills


def _grey(rgb: NDArray[Any]) -> NDArray[Any]:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
