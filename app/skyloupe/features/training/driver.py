"""What the training of trackers and of segmenters share."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from skyloupe.core.errors import SkyloupeError
from skyloupe.media.output_guard import OutputGuard

if TYPE_CHECKING:
    from skyloupe.inference.trackers.training import TrainState

DEFAULT_MINUTES = 10


class TrainingCallback(Protocol):
    """It stops the run by raising."""

    def notice(self, text: str) -> None: ...

    def reading(self, done: int, total: int) -> None: ...

    def training(self, state: "TrainState") -> None: ...


def checkpoint_of(output: Path) -> Path:
    return output.with_name(f"{output.name}.checkpoint")


def minutes_of(minutes: float | None, steps: int | None) -> float:
    return minutes or (math.inf if steps else DEFAULT_MINUTES)


def check_minutes(minutes: float | None) -> None:
    if minutes is not None and not 0 < minutes < math.inf:
        raise SkyloupeError(f"The minutes must be more than 0, not {minutes:g}.")


def check_output(output: Path, start_weights: str | Path | None, force: bool) -> None:
    """Even with `force`, nothing but an earlier result of training is replaced."""
    guard = OutputGuard([start_weights])
    guard.check_not_input(output)
    guard.check(checkpoint_of(output), _is_checkpoint)
    if output.exists() and not (force and _holds_weights(output)):
        advice = "Use --force to replace it." if _holds_weights(output) else "Choose another name."
        raise SkyloupeError(f"{output}: already there. {advice}")


def _is_checkpoint(path: Path) -> bool:
    """Torch writes a zip, whose first member begins with the first key."""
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
