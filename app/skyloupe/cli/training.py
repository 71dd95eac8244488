"""What the two training commands share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from skyloupe.cli.output import ProgressBars, print_json, progress_bars, resumable
from skyloupe.core.errors import SkyloupeError

if TYPE_CHECKING:
    from skyloupe.inference.ranks import Ranks
    from skyloupe.inference.trackers.training import TrainState

Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .safetensors file.")]
Minutes = Annotated[
    float | None, Option(metavar="N", help="How long. 10, unless --steps is given.")
]
Steps = Annotated[
    int | None, Option(min=1, metavar="N", help="Unlike minutes, the same on any machine.")
]
BatchSize = Annotated[int | None, Option(min=2, max=1024, metavar="N")]
Seed = Annotated[int, Option(min=0, max=2**32, metavar="N")]
StartAgain = Annotated[
    bool, Option("--force", help="Start again, and replace weights that are already there.")
]

_SECONDS_BETWEEN_LINES = 60


class TrainingProgress:
    """A bar on a terminal, and in a log a line each minute."""

    def __init__(self, bars: ProgressBars, things: str, score: str) -> None:
        """`score` is the format of a held-out score."""
        self._bars, self.reading, self.notice = bars, bars.another(f"Reading {things}"), bars.warn
        self._on_held_out = f"{score} on the held-out {things}."
        self._scores: int | None = None
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES

    def training(self, state: "TrainState") -> None:
        if self._scores is None and state.step:
            self.notice(f"Going on from step {state.step:,}.")
            self._scores = len(state.scores)
        for step, score in list(state.scores.items())[self._scores or 0 :]:
            self.notice(f"Step {step:,}: {self._on_held_out.format(score)}")
        self._scores = len(state.scores)
        self._bars.advance(int(100 * state.done), 100)
        if state.loss is not None and time.monotonic() > self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            self.notice(f"Step {state.step:,} ({state.done:.0%}): loss {state.loss:.3f}.")


@contextmanager
def training_run(things: str, score: str) -> Iterator[tuple["Ranks", TrainingProgress]]:
    """Under `torchrun`, every rank but the leader is silent, and ends here."""
    from skyloupe.inference.ranks import ALONE, joined  # it loads torch

    ranks = ALONE
    with resumable():
        try:
            with joined() as ranks, progress_bars("Training (%)", quiet=not ranks.leads) as bars:
                yield ranks, TrainingProgress(bars, things, score)
        except (SkyloupeError, KeyboardInterrupt) as error:
            if ranks.leads:
                raise
            raise Exit(130 if isinstance(error, KeyboardInterrupt) else 1) from None
    if not ranks.leads:
        raise Exit


def print_run(summary: dict[str, Any], score: str) -> None:
    print_json(summary, [{"step": x, score: y} for x, y in summary.pop("scores").items()])
