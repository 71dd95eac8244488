"""VTUAV labels every tenth frame, from a start that only a file above the sequences gives."""

import pickletools
from pathlib import Path

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import read_bytes
from skyloupe.core.track import Track
from skyloupe.core.translation import tr
from skyloupe.formats.layouts.sequences.listing import Listing

_STEP = 10
_STARTS = "init_frame.npy"
_MAX_BYTES = 10**6


def spread(track: Track, path: Path, frames: Path) -> Track:
    """The rows of the label file `path`, each on its own frame of the folder `frames`."""
    stems = Listing(frames).frames
    if not 1 < len(track) <= len(stems) / _STEP + 1:  # somebody has made a row for each frame
        return track
    start = _listed_start(path.resolve().parent)
    first = min((int(stem) for stem in stems if stem.isdecimal()), default=0)
    labelled = range(0 if start is None else start - first, len(stems), _STEP)
    if labelled.start < 0 or len(labelled) != len(track):
        text = tr(
            "{path}: {rows:,} rows are not every tenth of its {frames:,} frames, from frame "
            "{first}. Put VTUAV's {list} in the dataset's folder, or give the rows' frames under "
            "the header frame,x,y,w,h."
        )
        raise SkyloupeError(
            text.format(
                path=path,
                rows=len(track),
                frames=len(stems),
                first=first + labelled.start,
                list=_STARTS,
            )
        )
    boxes, present = np.zeros((len(stems), 4)), np.zeros(len(stems), bool)
    boxes[labelled], present[labelled] = track.boxes, track.present
    return Track(boxes, present, ~np.isin(np.arange(len(stems)), labelled))


def _listed_start(sequence: Path) -> int | None:
    """The file is a pickled dict, whose steps are only read, since loading it could run code."""
    file = next((x / _STARTS for x in sequence.parents[:4] if (x / _STARTS).is_file()), None)
    if file is None:
        return None
    pickled = read_bytes(file, _MAX_BYTES).partition(b"\n")[2]  # after NumPy's header
    try:
        steps = [
            (step.name, value)
            for step, value, _ in pickletools.genops(pickled)
            if not step.name.endswith(("PUT", "MEMOIZE", "FRAME"))
        ]
    except ValueError as error:
        text = tr("{file}: not VTUAV's list of first frames")
        raise SkyloupeError(text.format(file=file)) from error
    values = [value for _, value in steps]
    if sequence.name not in values:
        return None
    kind, start = steps[values.index(sequence.name) + 1]
    if "INT" not in kind or not isinstance(start, int):
        text = tr("{file}: the first frame of {sequence} is not a plain integer")
        raise SkyloupeError(text.format(file=file, sequence=sequence.name))
    return start
