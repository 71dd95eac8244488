"""The options, result and files of any training run. This module loads no torch."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.media.output_guard import OutputGuard
from skyloupe.reports.batches import plain_json
from skyloupe.reports.results import Figures

DEFAULT_MINUTES = 10


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    from_scratch: bool = False
    minutes: float | None = None
    steps: int | None = None
    batch_size: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise SkyloupeError(f"The minutes must be more than 0, not {self.minutes:g}.")
        if self.steps is not None and self.steps < 1:
            raise SkyloupeError(f"The steps must be at least 1, not {self.steps}.")
        if self.batch_size is not None and self.batch_size < 2:
            raise SkyloupeError(f"The batch size must be at least 2, not {self.batch_size}.")

    @property
    def limits(self) -> tuple[float, float]:
        """The most steps and the most minutes that the run may take."""
        return self.steps or math.inf, self.minutes or (math.inf if self.steps else DEFAULT_MINUTES)

    def expected_minutes(self, steps_per_minute: float) -> float:
        steps, minutes = self.limits
        return min(minutes, steps / steps_per_minute)


@dataclass(frozen=True)
class TrainResult:
    steps: int
    minutes: float
    kept_step: int  # 0 if none did better than the starting weights
    scores: dict[int, float]  # on the held-out data, by step; empty if there is none
    trained_on: list[str]
    held_out: list[str]

    def as_json(self, metric: str) -> Figures:
        summary = asdict(self)
        items = [{"step": step, metric: score} for step, score in summary.pop("scores").items()]
        return plain_json(summary, items)


def checkpoint_of(output: Path) -> Path:
    return output.with_name(f"{output.name}.checkpoint")


def check_output(output: Path, start_weights: str | Path | None, force: bool) -> None:
    """Refuses an output that exists. `force` allows only an earlier result of training."""
    guard = OutputGuard([start_weights])
    guard.check_not_input(output)
    guard.check(checkpoint_of(output), _is_checkpoint)
    if output.exists() and not (force and _holds_weights(output)):
        text = tr("{path}: already there. Choose another name.")
        if _holds_weights(output):
            text = tr("{path}: already there. Use --force to replace it.")
        raise SkyloupeError(text.format(path=output))


def _is_checkpoint(path: Path) -> bool:
    """Whether it is our checkpoint: a zip whose first member begins with our first key."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1000)
    return not start or (start.startswith(b"PK") and b"identity" in start)


def _holds_weights(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b'"skyloupe"' in file.read(200)
