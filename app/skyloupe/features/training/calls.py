"""Training from a script. Torch is loaded only by a call."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from skyloupe.core.choices import choose
from skyloupe.core.errors import check_working_folder, system_errors
from skyloupe.core.files import optional_path
from skyloupe.core.progress import OnProgress
from skyloupe.features.mask_eval.columns import columns_named
from skyloupe.features.training.comparison.config import (
    DEFAULT_SEEDS,
    ComparisonConfig,
    networks_named,
)
from skyloupe.features.training.comparison.presentation import network_table
from skyloupe.features.training.segmenter.config import AUTO, SegmenterTrainConfig
from skyloupe.features.training.segmenter.examples import TrainingSource
from skyloupe.features.training.tracker.split import open_for_training
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.inference.trackers.catalogue import NANO, set_up
from skyloupe.reports.results import Figures
from skyloupe.reports.table_writer import TableWriter

if TYPE_CHECKING:
    from skyloupe.inference.training import TrainState


@system_errors()
def train_segmenter(
    data: str | Path,
    output: str | Path,
    *,
    network: str = AUTO,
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
def train_comparison(
    data: str | Path,
    output: str | Path,
    *,
    networks: str | Sequence[str] | None = None,
    seeds: int = DEFAULT_SEEDS,
    steps: int | None = None,
    as_published: bool = False,
    backbones: Mapping[str, str] | None = None,
    side: int | None = None,
    batch_size: int | None = None,
    from_scratch: bool = False,
    project: str | Path | None = None,
    annotator: str | None = None,
    device: str | None = None,
    columns: str | Sequence[str] | None = None,
    table: str | Path | None = None,
    force: bool = False,
    on_progress: OnProgress | None = None,
) -> Figures:
    """What `skyloupe train comparison --json` does and prints."""
    check_working_folder()
    from skyloupe.features.training.comparison.running import compare_networks

    config = ComparisonConfig(
        networks=networks_named(networks),
        seeds=seeds,
        steps=steps,
        as_published=as_published,
        backbones=backbones or {},
        side=side,
        batch_size=batch_size,
        from_scratch=from_scratch,
    )
    measures = columns_named(columns)
    table_file = TableWriter(table, [data, project], force) if table else None
    source = TrainingSource(Path(data), optional_path(project), annotator)
    callback = _ComparisonCallback(on_progress)
    result = compare_networks(source, Path(output), config, callback, device=device, force=force)
    if table_file:
        table_file.write(network_table(result, measures))
    return result.as_json()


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
        print(text, file=sys.stderr)  # which does nothing where there is no console

    def reading(self, done: int, total: int) -> None:
        pass

    def training(self, state: "TrainState") -> None:
        if self.on_progress:
            self.on_progress(int(100 * state.done), 100)


class _ComparisonCallback(_Callback):
    """Counts whole runs, since one run's percent says little of the comparison."""

    def starting(self, task: str, done: int, total: int) -> None:
        if self.on_progress:
            self.on_progress(done, total)

    def training(self, state: "TrainState") -> None:
        pass
