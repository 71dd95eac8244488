"""`skyloupe train segmenter` and `skyloupe train tracker`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, echo

from skyloupe.cli.options import (
    Annotator,
    CameraChannel,
    Device,
    Json,
    ProjectFolder,
    Scale,
    WholeImage,
)
from skyloupe.cli.output import ProgressBars, print_json, progress_bars, resumable
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.wording import counted
from skyloupe.features.training.config import TrainResult
from skyloupe.features.training.segmenter.config import AUTO, NETWORK_CHOICES, SegmenterTrainConfig
from skyloupe.features.training.segmenter.examples import TrainingSource
from skyloupe.features.training.tracker.split import open_for_training
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.inference.trackers.catalogue import NANO, set_up

if TYPE_CHECKING:
    from skyloupe.inference.training import Ranks, TrainState

Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .safetensors file.")]
Minutes = Annotated[
    float | None, Option(metavar="N", help="How long. 10, unless --steps is given.")
]
Steps = Annotated[
    int | None, Option(min=1, metavar="N", help="Unlike minutes, the same on any machine.")
]
BatchSize = Annotated[int | None, Option(min=2, max=1024, metavar="N")]
Seed = Annotated[int, Option(min=0, max=2**32, metavar="N")]
Side = Annotated[
    int | None, Option(metavar="PX", help="Of whole images, in place of the network's own.")
]
FromScratch = Annotated[
    bool, Option("--from-scratch", help="With no pretrained backbone, and so no download.")
]
AsPublished = Annotated[
    bool,
    Option("--as-published", help="With its authors' optimiser, schedule, batch size and epochs."),
]
StartAgain = Annotated[
    bool, Option("--force", help="Start again, and replace weights that are already there.")
]

_SECONDS_BETWEEN_LINES = 60


class TrainingProgress:
    """Shows a run's progress: a bar on a terminal, and a line each minute in a log."""

    def __init__(self, bars: ProgressBars, things: str, metric: str, digits: int) -> None:
        self._bars, self.reading, self.notice = bars, bars.another(f"Reading {things}"), bars.warn
        self._things, self._metric, self._digits = things, metric, digits
        self.restart()

    def restart(self) -> None:
        self._scores: int | None = None
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES

    def training(self, state: "TrainState") -> None:
        if self._scores is None and state.step:
            self.notice(f"Going on from step {state.step:,}.")
            self._scores = len(state.scores)
        for step, score in list(state.scores.items())[self._scores or 0 :]:
            shown = f"{self._metric} {self._shown(score)}"
            self.notice(f"Step {step:,}: {shown} on the held-out {self._things}.")
        self._scores = len(state.scores)
        self._bars.advance(int(100 * state.done), 100)
        if state.loss is not None and time.monotonic() > self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            self.notice(f"Step {state.step:,} ({state.done:.0%}): loss {state.loss:.3f}.")

    def report(
        self, result: TrainResult, output: Path, data: str, held_out: str, *, json: bool
    ) -> None:
        """Prints the result of the run."""
        scores, kept = result.scores, result.kept_step
        if json:
            print_json(**result.as_json(self._metric.lower()))
            return
        echo(f"Weights in {output}, after {counted(result.steps, 'step')} on {data}.")
        if scores:
            start = (
                f", against {self._shown(scores[0])} at the start" if kept and 0 in scores else ""
            )
            which = (
                f"Those of step {kept:,} were kept"
                if kept
                else "The starting weights stayed the best"
            )
            echo(f"{which}: {self._metric} {self._shown(scores[kept])} on {held_out}{start}.")

    def _shown(self, score: float) -> str:
        return f"{score:.{self._digits}f}"


@contextmanager
def training_run(
    things: str, metric: str, digits: int
) -> Iterator[tuple["Ranks", TrainingProgress]]:
    """Sets up a run's ranks and progress. Every rank but the leader is silent, and exits here."""
    from skyloupe.inference.training import SINGLE_PROCESS, process_group  # it loads torch

    ranks = SINGLE_PROCESS
    with resumable():
        try:
            with (
                process_group() as ranks,
                progress_bars("Training (%)", quiet=not ranks.is_leader) as bars,
            ):
                yield ranks, TrainingProgress(bars, things, metric, digits)
        except (SkyloupeError, KeyboardInterrupt) as error:
            if ranks.is_leader:
                raise
            raise Exit(130 if isinstance(error, KeyboardInterrupt) else 1) from None
    if not ranks.is_leader:
        raise Exit


def segmenter(
    data: Annotated[Path, Argument(help="A project, or a dataset in any format.")],
    output: Output,
    minutes: Minutes = None,
    steps: Steps = None,
    network: Annotated[str, Option(metavar="NAME", help=", ".join(NETWORK_CHOICES))] = AUTO,
    backbone: Annotated[
        str | None, Option(metavar="NAME", help="A timm model, in place of the network's own.")
    ] = None,
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="An earlier result, to go on training.")
    ] = None,
    from_scratch: FromScratch = False,
    scale: Scale = None,
    whole_image: WholeImage = False,
    side: Side = None,
    as_published: AsPublished = False,
    batch_size: BatchSize = None,
    seed: Seed = 0,
    project: ProjectFolder = None,
    annotator: Annotator = None,
    by_split: Annotated[
        bool, Option(help="Learn from train, choose on val, and never open test.")
    ] = True,
    device: Device = None,
    force: StartAgain = False,
    json: Json = False,
) -> None:
    """Train a network to find people, on your masks. Run it again to go on where it stopped."""
    start = str(weights.expanduser().absolute()) if weights else None
    with training_run("images", "IoU", 3) as (ranks, reporter):
        from skyloupe.features.training.segmenter.training import train_segmenter  # it loads torch

        config = SegmenterTrainConfig(
            network.lower(),
            backbone,
            start,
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
        source = TrainingSource(data, project, annotator, by_split)
        result = train_segmenter(
            source, output, config, reporter, device=device, force=force, ranks=ranks
        )
    viewing = f"at scale {result.scale:g}" if result.scale else "resized whole"
    data_used = f"{counted(len(result.trained_on), 'image')} {viewing}"
    reporter.report(result, output, data_used, "the held-out images", json=json)


def tracker(
    data: Annotated[Path, Argument(help="Sequence folders with labels, or a project of videos.")],
    output: Output,
    minutes: Minutes = None,
    steps: Steps = None,
    tracker: Annotated[str, Option(metavar="NAME", help=f"{NANO} or focustrack.")] = NANO,
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="To start from, in place of the built-in ones.")
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help=f"Start {NANO} from nothing. It takes an hour.")
    ] = False,
    backgrounds: Annotated[
        Path | None, Option(metavar="DIR", help="Images without the target, for more clutter.")
    ] = None,
    by_split: Annotated[
        bool, Option(help="Learn from train/, choose on val/, and never open test/.")
    ] = True,
    batch_size: BatchSize = None,
    seed: Seed = 0,
    channel: CameraChannel = Channel.THERMAL,
    project: ProjectFolder = None,
    annotator: Annotator = None,
    device: Device = None,
    force: StartAgain = False,
    json: Json = False,
) -> None:
    """Fine-tune or train FocusTrack. Run it again to go on where it stopped."""
    with training_run("sequences", "SA", 1) as (ranks, reporter):
        from skyloupe.features.training.tracker.training import (  # it loads torch
            TrackerTrainConfig,
            train_tracker,
        )

        config = TrackerTrainConfig(
            set_up(tracker, weights),
            backgrounds,
            by_split,
            from_scratch=from_scratch,
            minutes=minutes,
            steps=steps,
            batch_size=batch_size,
            seed=seed,
        )
        sequences = open_for_training(
            data,
            reporter.notice,
            channel=channel,
            project=project,
            annotator=annotator,
            by_split=by_split,
        )
        result = train_tracker(
            sequences, output, config, reporter, device=device, force=force, ranks=ranks
        )
    data_used = counted(len(result.trained_on), "sequence")
    held_out = counted(len(result.held_out), "held-out sequence")
    reporter.report(result, output, data_used, held_out, json=json)
