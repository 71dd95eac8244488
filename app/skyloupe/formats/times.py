"""A tracker's times: the seconds that each frame took, in `<sequence>_time.txt`."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import read_text
from skyloupe.core.translation import tr

MAX_BYTES = 50_000_000

_REPETITION = re.compile(r"_\d{3}$")  # GOT-10k's toolkit gives each run a column of one file


@dataclass(frozen=True, slots=True)
class Timing:
    """Of the frames that have a time above 0."""

    frames: int
    seconds: float
    mean_rate: float  # the mean of 1 / t


def find_times(result: Path, run: Path) -> Path | None:
    """The file of times that lies beside a result, or in a folder `times` of the run."""
    inner = result.parent.relative_to(run) if result.parent.is_relative_to(run) else Path()
    folders = result.parent, result.parent / "times", run / "times" / inner
    stems = result.stem, _REPETITION.sub("", result.stem)
    paths = (folder / f"{stem}_time.txt" for stem in stems for folder in folders)
    return next((path for path in paths if path.is_file()), None)


def read_times(path: Path) -> Timing | None:
    """None if no frame has a time."""
    words = read_text(path, MAX_BYTES).replace(",", " ").split()
    try:
        times = np.array(words, float)
    except ValueError as error:
        text = tr("{path}: expected a number of seconds on each line")
        raise SkyloupeError(text.format(path=path)) from error
    times = times[(times > 1e-9) & (times < math.inf)]
    return Timing(len(times), float(times.sum()), float(np.mean(1 / times))) if len(times) else None
