"""The driver that trains segmenters and trackers alike. Importing this module loads torch."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import move, remove, write_output
from skyloupe.core.translation import tr
from skyloupe.features.training.config import TrainConfig, TrainResult, checkpoint_of
from skyloupe.inference.devices import with_cpu_fallback
from skyloupe.inference.segmenters.training_record import HAS_ENDED, HELD_OUT_SCORE
from skyloupe.inference.training import Ranks, TrainPlan, TrainState, TrainTask, train

Result = TypeVar("Result", bound=TrainResult)


class TrainingCallback(Protocol):
    """Receives a run's notices and progress. It stops the run by raising."""

    def notice(self, text: str) -> None: ...

    def reading(self, done: int, total: int) -> None: ...

    def training(self, state: TrainState) -> None: ...


def train_with_cpu_fallback(
    attempt: Callable[[str | None, bool], Result],
    output: Path,
    device: str | None,
    force: bool,
    ranks: Ranks,
) -> Result:
    """Calls `attempt(device, force)`. If the GPU is full, the CPU goes on from the checkpoint."""
    if ranks.count > 1:  # the other ranks could not follow
        return attempt(device, force)
    checkpoint = checkpoint_of(output)

    def last_saved() -> int | None:
        return checkpoint.stat().st_mtime_ns if checkpoint.exists() else None

    def move_to_cpu() -> None:
        nonlocal device, force
        device, force = "cpu", force and last_saved() in (None, before)

    before = last_saved()
    return with_cpu_fallback(tr("the training"), lambda: attempt(device, force), move_to_cpu)


@dataclass(frozen=True, slots=True)
class TrainingJob:
    """A network with its data, ready to be trained."""

    task: TrainTask[Any]
    serialise: Callable[[Mapping[str, object]], bytes]  # the weights, with this metadata
    metadata: Mapping[str, object]
    trained_on: list[str]
    held_out: list[str]
    identity: str  # this and the next two are as in `TrainPlan`
    checks: int
    score_start: bool
    saves_best: bool = False  # whether the output holds the best weights so far, during the run

    def run(
        self,
        output: Path,
        config: TrainConfig,
        callback: TrainingCallback,
        force: bool,
        ranks: Ranks,
    ) -> TrainResult:
        """Trains and writes `output`. It goes on from a checkpoint, unless `force` is set."""

        def save(state: TrainState, *, has_ended: bool) -> None:
            facts = {"steps": state.best_step, HELD_OUT_SCORE: state.scores.get(state.best_step)}
            write_output(output, self.serialise({**facts, HAS_ENDED: has_ended, **self.metadata}))

        def on_step(state: TrainState) -> None:
            if self.saves_best and state.step in state.scores and state.step == state.best_step:
                with suppress(SkyloupeError):  # it may be in use; the checkpoint has them too
                    save(state, has_ended=False)
            callback.training(state)

        checkpoint = checkpoint_of(output)
        if force and ranks.is_leader:
            remove(checkpoint, patient=True)
        (steps, minutes), replace = config.limits, partial(move, patient=True)
        plan = TrainPlan(
            checkpoint, self.identity, steps, minutes, self.checks, self.score_start, replace
        )
        state = train(self.task, plan, on_step if ranks.is_leader else callback.training, ranks)
        if ranks.is_leader:
            save(state, has_ended=True)
            with suppress(PermissionError):  # if it stays, the same command only ends again
                remove(checkpoint, patient=True)
        outcome = state.step, state.seconds / 60, state.best_step, state.scores
        return TrainResult(*outcome, self.trained_on, self.held_out)
