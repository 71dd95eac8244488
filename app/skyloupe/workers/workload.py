"""A batch's needs, and the number of workers that this machine should give it."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from skyloupe.core.errors import SkyloupeError
from skyloupe.media.decoding import open_image

MEGABYTE = 10**6

_SECONDS_WORTH_A_WORKER = 10  # starting one takes about a tenth of that
_MEMORY_SHARE = 0.7  # of what is free
_MODEL_THREADS = 4  # beyond a few, cores do more as further workers
_SAMPLED_IMAGES = 30
_CONTAINER = Path("/sys/fs/cgroup")


@dataclass(frozen=True, slots=True)
class Workload:
    """What a batch needs. `seconds` and `memory` are rough, and only set the number of workers."""

    items: int
    seconds: float  # for them all, on one core
    memory: float  # bytes, for each worker
    reads: Sequence[Path] = ()
    writes: Path | None = None
    threads: int | None = None  # torch's, in each worker

    def runs_on_cpu(self) -> bool:
        return True

    def fix_threads(self) -> ExitStack:
        """Sets the number of threads, here and in later children. Closing the result undoes it."""
        undo = ExitStack()
        if count := self.threads:
            # Left dynamic, MKL would use no more threads than this machine has cores.
            wanted = {"OMP_NUM_THREADS": count, "MKL_NUM_THREADS": count, "MKL_DYNAMIC": "FALSE"}
            for name, value in wanted.items():
                if name in os.environ:
                    undo.callback(os.environ.__setitem__, name, os.environ[name])
                else:
                    undo.callback(os.environ.pop, name)
                os.environ[name] = str(value)
        return undo


def workers_for(workload: Workload) -> int:
    threads = workload.threads or 1
    count = min(
        workload.items,
        usable_cores() // threads,
        int(workload.seconds / threads / _SECONDS_WORTH_A_WORKER),
        int(_MEMORY_SHARE * free_memory() / workload.memory),
    )
    # A GPU has its own memory to run out of, and one worker keeps it busy.
    return count if count > 1 and workload.runs_on_cpu() else 1


def model_threads(items: int) -> int:
    """Torch's number of threads. It ignores the number of workers, as it affects rounding.

    `items` includes those that are done, so that a resumed run gets the same.
    """
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    cores = min(usable_cores(), psutil.cpu_count(logical=False) or usable_cores())
    return max(min(cores, _MODEL_THREADS), cores // max(1, items))


def usable_cores() -> int:
    process, cores = psutil.Process(), os.cpu_count() or 1
    if hasattr(process, "cpu_affinity"):  # not on macOS
        cores = len(process.cpu_affinity())
    with suppress(OSError, ValueError):
        quota, period = map(int, (_CONTAINER / "cpu.max").read_text().split())
        cores = min(cores, max(1, quota // period))
    return cores


def free_memory() -> int:
    free: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        limit = int((_CONTAINER / "memory.max").read_text())
        free = min(free, limit - psutil.Process().memory_info().rss)
    return free


def image_pixels(images: Sequence[Path]) -> tuple[float, int]:
    """The mean and the largest number of pixels, from the headers of a sample."""
    areas = []
    for image in images[:: max(1, len(images) // _SAMPLED_IMAGES)]:
        # Not `read_frame`, which decodes a whole PNG to look for its orientation.
        with suppress(SkyloupeError), open_image(image) as opened:  # reported when its turn comes
            areas.append(opened.width * opened.height)
    return sum(areas) / max(1, len(areas)), max(areas, default=0)


def file_bytes(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.is_file())
