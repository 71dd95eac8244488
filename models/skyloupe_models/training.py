"""A training loop that can be stopped at any moment, and goes on from there."""

import copy
import math
import os
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from skyloupe_models.device import device_of
from skyloupe_models.errors import ModelError
from skyloupe_models.ranks import SINGLE_PROCESS, Ranks

Batch = TypeVar("Batch")

_WARM_UP = 0.03  # of the run
_SECONDS_BETWEEN_SAVES = 60
_MARKS = 200
_ADAMW = partial(torch.optim.AdamW, weight_decay=1e-4)
_CLIP = partial(nn.utils.clip_grad_norm_, max_norm=0.1)


@dataclass(frozen=True, slots=True)
class TrainPlan:
    """A run's checkpoint and limits. It ends at whichever limit comes first."""

    checkpoint: Path
    identity: str  # of the data and options: another run's checkpoint is refused
    steps: float = math.inf
    minutes: float = math.inf
    checks: int = 1  # how often the weights are scored, the last time at the end
    score_start: bool = False  # whether the starting weights may be kept, if none are better
    move: Callable[[Path, Path], object] = Path.replace  # puts a new checkpoint in its place


@dataclass(slots=True)
class TrainState:
    step: int = 0
    seconds: float = 0
    done: float = 0  # from 0 to 1
    loss: float | None = None  # a running mean
    scores: dict[int, float] = field(default_factory=dict)  # by step
    marks: dict[int, tuple[float, float]] = field(default_factory=dict)  # `done` and `loss` then

    @property
    def best_step(self) -> int:
        return max(reversed(self.scores), key=self.scores.__getitem__, default=self.step)


def _warm_cosine(done: float) -> float:
    return min(1, 0.05 + done / _WARM_UP) * (1 + math.cos(math.pi * done)) / 2


@dataclass(frozen=True, slots=True)
class Optimisation:
    """How gradients become a step. `schedule` gives the share of the rates from that of the run."""

    optimiser: Callable[..., torch.optim.Optimizer] = _ADAMW
    schedule: Callable[[float], float] = _warm_cosine
    clip: Callable[[Iterable[Tensor]], object] | None = _CLIP


@dataclass(frozen=True, slots=True)
class TrainTask(Generic[Batch]):
    net: nn.Module
    rates: Mapping[nn.Module, float]  # the highest learning rate of each part
    batch: Callable[[int], Batch]  # from the step alone, so that a resumed run sees the same
    loss: Callable[[Batch], Tensor]
    score: Callable[[], float] | None  # higher is better
    precision: torch.dtype | None = None  # to mix with 32 bits
    optimisation: Optimisation = field(default_factory=Optimisation)
    before_step: Callable[[TrainState], None] | None = None


def train(
    task: TrainTask[Batch],
    plan: TrainPlan,
    on_step: Callable[[TrainState], None],
    ranks: Ranks = SINGLE_PROCESS,
) -> TrainState:
    """Trains, and leaves the best weights in the network. `on_step` stops the run by raising."""
    ranks.all_gather(None)  # the leader may first have had a checkpoint to remove
    trainer = _Trainer(task, plan, ranks)
    if len(set(ranks.all_gather(trainer.state.step))) > 1:
        raise ModelError(
            "{path}: not every rank sees it. Put it on a shared disk.", path=plan.checkpoint
        )
    ranks.broadcast_weights(task.net)
    trainer.save()  # a place that cannot be written is refused before any work is done
    try:
        trainer.run(on_step)
    finally:
        trainer.save(unless_in_use=True)
    if trainer.best:
        task.net.load_state_dict(trainer.best)
    ranks.broadcast_weights(task.net)
    return trainer.state


class _Trainer(Generic[Batch]):
    def __init__(self, task: TrainTask[Batch], plan: TrainPlan, ranks: Ranks) -> None:
        self._task, self._plan, self._ranks = task, plan, ranks
        groups = [{"params": part.parameters(), "peak": rate} for part, rate in task.rates.items()]
        self._optimiser = task.optimisation.optimiser(groups)
        self._device = device_of(task.net).type
        self._scaler = torch.GradScaler(self._device, enabled=task.precision == torch.float16)
        self.state = TrainState()
        self.best: Mapping[str, Any] = {}
        if plan.checkpoint.exists():
            self._resume()

    def run(self, on_step: Callable[[TrainState], None]) -> None:
        state, plan = self.state, self._plan
        started, next_save = time.monotonic() - state.seconds, time.monotonic()
        state.done = self._share_done()
        if state.done == 1:  # resumed with less time than it has had
            self._validate()
        on_step(state)
        if plan.score_start and state.step == 0:
            self._validate()
        with ThreadPoolExecutor(1) as ahead:
            upcoming = ahead.submit(self._task.batch, self._batch_number(state.step))
            while state.done < 1:
                batch = upcoming.result()
                upcoming = ahead.submit(self._task.batch, self._batch_number(state.step + 1))
                self._step(batch)
                # By the leader's clock, so that all have one schedule and one end.
                state.seconds = self._ranks.all_gather(time.monotonic() - started)[0]
                before, state.done = state.done, self._share_done()
                check_due = int(state.done * plan.checks) > int(before * plan.checks)
                if check_due or int(state.done * _MARKS) > int(before * _MARKS):
                    state.marks[state.step] = state.done, state.loss or 0
                if check_due:
                    self._validate()
                if (now := time.monotonic()) > next_save:
                    self.save(unless_in_use=True)
                    # The large network's takes a while, so it is saved less often.
                    next_save = now + max(_SECONDS_BETWEEN_SAVES, 20 * (time.monotonic() - now))
                on_step(state)
                self._ranks.stop_if_asked()

    def save(self, *, unless_in_use: bool = False) -> None:
        """Windows cannot replace a file that is open, as a sync program's is for a whole upload."""
        if not self._ranks.is_leader:
            return
        content = {
            "identity": self._plan.identity,
            "state": {name: getattr(self.state, name) for name in TrainState.__slots__},
            "net": self._task.net.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "best": self.best,
        }
        path = self._plan.checkpoint
        temporary = path.with_name(f".{path.name}.tmp")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with temporary.open("wb") as file:  # torch's own opening mishandles some paths
                torch.save(content, file)
                file.flush()
                os.fsync(file.fileno())
            self._plan.move(temporary, path)
        except (OSError, RuntimeError) as error:
            with suppress(OSError):
                temporary.unlink()
            if unless_in_use and isinstance(error, PermissionError):
                return  # the last checkpoint is still whole
            cause = "its folder is a file" if isinstance(error, FileExistsError) else error
            raise ModelError(
                "{path}: cannot be written ({cause})", path=path, cause=cause
            ) from error

    def _resume(self) -> None:
        path = self._plan.checkpoint
        try:
            content = torch.load(path, map_location="cpu", weights_only=True)
            identity = content["identity"]
        except PermissionError as error:
            raise ModelError(
                "{path}: cannot be read ({cause})", path=path, cause=error.strerror
            ) from error
        except Exception as error:  # a damaged file fails in as many ways as it can be damaged
            raise ModelError(
                "{path}: damaged, so training cannot go on. Use --force to start again, or "
                "another output.",
                path=path,
            ) from error
        if identity != self._plan.identity:
            raise ModelError(
                "{path}: left by a run with other data or options. Use --force to start again, or "
                "another output.",
                path=path,
            )
        self._task.net.load_state_dict(content["net"])
        self.state, self.best = TrainState(**content["state"]), content["best"]
        if self.state.step:  # memory may have run out while the first step made the state
            self._optimiser.load_state_dict(content["optimiser"])

    def _batch_number(self, step: int) -> int:
        """This rank's batch at a step. The ranks share the batches that one process would take."""
        return step * self._ranks.count + self._ranks.rank

    def _share_done(self) -> float:
        state, plan = self.state, self._plan
        return min(1, max(state.step / plan.steps, state.seconds / 60 / plan.minutes))

    def _step(self, batch: Batch) -> None:
        state, net = self.state, self._task.net.train()
        if self._task.before_step:
            self._task.before_step(state)
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * self._task.optimisation.schedule(state.done)
        self._optimiser.zero_grad()
        torch.manual_seed(self._batch_number(state.step))  # for dropout
        precision = self._task.precision
        with torch.autocast(self._device, precision) if precision else nullcontext():
            loss = self._task.loss(batch)
        self._scaler.scale(loss).backward()
        if not math.isfinite(value := self._ranks.average(net, loss.item())):
            raise ModelError(
                "Training diverged at step {step:,}. Try another --seed.", step=state.step + 1
            )
        self._scaler.unscale_(self._optimiser)
        if clip := self._task.optimisation.clip:
            clip(net.parameters())
        self._scaler.step(self._optimiser)
        self._scaler.update()
        state.step += 1
        share = max(0.02, 1 / state.step)
        state.loss = (1 - share) * (state.loss or 0) + share * value

    def _validate(self) -> None:
        state, net = self.state, self._task.net
        if self._task.score and self._ranks.is_leader and state.step not in state.scores:
            net.eval()
            state.scores[state.step] = self._task.score()
            if state.best_step == state.step:
                self.best = copy.deepcopy(net.state_dict())
