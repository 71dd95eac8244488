"""Training in a process of its own, beside the window. This module loads no torch."""

import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from skyloupe.core.errors import SkyloupeError
from skyloupe.features.training.config import checkpoint_of
from skyloupe.features.training.segmenter.config import AUTO, SegmenterTrainConfig, run_file
from skyloupe.features.training.segmenter.examples import TrainingSource
from skyloupe.project.store import Store
from skyloupe.workers.server import Server

if TYPE_CHECKING:
    from skyloupe.inference.training import TrainState

_SECONDS_BETWEEN_REPORTS = 0.5


@dataclass(frozen=True, slots=True)
class Curves:
    """The loss and score curves. A point is the share of the run done, and the value then."""

    step: int
    done: float
    losses: list[tuple[float, float]]
    scores: list[tuple[float, float]]


Report = str | tuple[int, int] | Curves
"""A notice, how many of how many images have been read, or the state of the training."""


def is_trained_model(path: Path) -> bool:
    """Whether a weights file is in some project's folder of models."""
    return path.parent.name == "models" and (path.parent.parent / "project.json").is_file()


def next_output(store: Store, network: str) -> Path:
    name = "segmenter" if network == AUTO else network
    paths = (store.models / f"{name}-{number}.safetensors" for number in count(1))
    return next(x for x in paths if not (x.exists() or checkpoint_of(x).exists()))


def stopped_run(store: Store) -> tuple[Path, SegmenterTrainConfig] | None:
    """The output and options of the latest run that can be resumed."""
    for checkpoint in sorted(store.models.glob("*.checkpoint"), key=lambda x: -x.stat().st_mtime):
        with suppress(SkyloupeError):
            if record := run_file(output := checkpoint.with_suffix("")).read():
                return output, record.config
    return None


class _Reporter:
    def __init__(self, server: Server) -> None:
        self._server, self._next_report = server, 0.0

    def notice(self, text: str) -> None:
        self._server.emit(text)

    def reading(self, done: int, total: int) -> None:
        if self._is_due():
            self._server.emit((done, total))

    def training(self, state: "TrainState") -> None:
        if self._is_due() or state.done == 1:
            marks = {0: (0, 0)} | state.marks
            scores = [(marks.get(x, (1,))[0], score) for x, score in state.scores.items()]
            self._server.emit(Curves(state.step, state.done, list(state.marks.values()), scores))

    def _is_due(self) -> bool:
        self._server.check_cancelled()
        if due := time.monotonic() > self._next_report:
            self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
        return due


def train_in_worker(
    server: Server,
    data: TrainingSource,
    output: Path,
    config: SegmenterTrainConfig,
    device: str | None,
) -> None:
    """Trains a segmenter in a `Child`, and streams a `Report` now and then."""
    from skyloupe.features.training.segmenter.training import train_segmenter
    from skyloupe.inference.segmenters.training import leave_one_core

    leave_one_core()
    train_segmenter(data, output, config, _Reporter(server), device=device)
