"""Training from a script. Torch is loaded only by a call."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from skyloupe.core.choices import choose
from skyloupe.core.errors import check_working_folder, system_errors
from skyloupe.core.files import optional_path
from skyloupe.core.progress import OnProgress
from skyloupe.features.training.segmenter.config import SegmenterTrainConfig
from skyloupe.features.training.segmenter.examples import TrainingSource
from skyloupe.features.training.tracker.split import open_for_training
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.inference.segmenters.messages import DEFAULT_NETWORK
from skyloupe.inference.trackers.catalogue import NANO, set_up
from skyloupe.reports.results import Figures

if TYPE_CHECKING:
    from skyloupe.inference.training import TrainState


@system_errors()
def train_segmenter(
    data: str | Path,
    output: str | Path,
    *,
    network: str = DEFAULT_NETWORK,
    backbone: str | None = None,
    scale: float | None = None,
    whole_image: bool = False,
    side: int | None = None,
    as_published: bool = False,
    minutes: float | None = None,
    steps: int | None = None,
    weights: str | Path | None = None,
    from_scratch: bool = False,
    batch_size: int | None = None,
    seed: int = 0,
    project: str | Path | None = None,
    annotator: str | None = None,
    by_split: bool = True,
    device: str | None = None,
    force: bool = False,
    on_progress: OnProgress | None = None,
) -> Figures:
    """What `skyloupe train segmenter --json` does and prints."""
    check_working_folder()
    from skyloupe.features.training.segmenter import training

    config = SegmenterTrainConfig(
        network.lower(),
        backbone,
        str(Path(weights).expanduser().absolute()) if weights else None,
        scale,
        whole_image,
        side,
        as_published,
        from_scratch=from_scratch,
        minutes=minutes,
        steps=steps,
        batch_size=batch_size,
        seed=seed,
    )
    source = TrainingSource(Path(data), optional_path(project), annotator, by_split)
    result = training.train_segmenter(
        source, Path(output), config, _Callback(on_progress), device=device, force=force
    )
    return result.as_json("iou")


@system_errors()
def train_tracker(
    data: str | Path,
    output: str | Path,
    *,
    tracker: str = NANO,
    backgrounds: str | Path | None = None,
    channel: str = "thermal",
    minutes: float | None = None,
    steps: int | None = None,
    weights: str | Path | None = None,
    from_scratch: bool = False,
    batch_size: int | None = None,
    seed: int = 0,
    project: str | Path | None = None,
    annotator: str | None = None,
    by_split: bool = True,
    device: str | None = None,
    force: bool = False,
    on_progress: OnProgress | None = None,
) -> Figures:
    """What `skyloupe train tracker --json` does and prints."""
    check_working_folder()
    from skyloupe.features.training.tracker import training

    config = training.TrackerTrainConfig(
        set_up(tracker, weights),
        optional_path(backgrounds),
        by_split,
        from_scratch=from_scratch,
        minutes=minutes,
        steps=steps,
        batch_size=batch_size,
        seed=seed,
    )
    callback = _Callback(on_progress)
    sequences = open_for_training(
        Path(data),
        callback.notice,
        channel=choose(channel, Channel),
        project=optional_path(project),
        annotator=annotator,
        by_split=by_split,
    )
    result = training.train_tracker(
        sequences, Path(output), config, callback, device=device, force=force
    )
    return result.as_json("sa")


@dataclass(frozen=True, slots=True)
class _Callback:
    """Passes progress on in percent, and notices to standard error, as the command does."""

    on_progress: OnProgress | None

    def notice(self, text: str) -> None:
        sys.stderr.write(f"{text}\n")

    def reading(self, done: int, total: int) -> None:
        pass

    def training(self, state: "TrainState") -> None:
        if self.on_progress:
            self.on_progress(int(100 * state.done), 100)
