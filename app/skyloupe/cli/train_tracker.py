from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

from skyloupe.cli.options import Annotator, CameraChannel, Device, Json, ProjectFolder
from skyloupe.cli.training import (
    BatchSize,
    Minutes,
    Output,
    Seed,
    StartAgain,
    Steps,
    print_run,
    training_run,
)
from skyloupe.core.wording import counted
from skyloupe.features.training.tracker.split import open_for_training
from skyloupe.inference.trackers.catalogue import NANO, set_up
from skyloupe.project.sequences.discovery import Channel

if TYPE_CHECKING:
    from skyloupe.features.training.tracker.training import TrainedTracker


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
    with training_run("sequences", "SA {:.1f}") as (ranks, reporter):
        from skyloupe.features.training.tracker.training import (  # it loads torch
            TrackerTrainConfig,
            train_tracker,
        )

        setup = set_up(tracker, weights)
        sequences = open_for_training(
            data,
            reporter.notice,
            channel=channel,
            project=project,
            by_split=by_split,
            annotator=annotator,
        )
        config = TrackerTrainConfig(
            setup, from_scratch, minutes, steps, batch_size, seed, backgrounds, by_split
        )
        trained = train_tracker(
            sequences, output, config, reporter, device=device, force=force, ranks=ranks
        )
    if json:
        print_run(asdict(trained), "sa")
    else:
        echo(_describe(trained, output))


def _describe(trained: "TrainedTracker", output: Path) -> str:
    lines = [
        f"Weights in {output}, after {counted(trained.steps, 'step')} on "
        f"{counted(len(trained.trained_on), 'sequence')}."
    ]
    if scores := trained.scores:
        kept = trained.kept_step
        held_out = counted(len(trained.held_out), "held-out sequence")
        before = f", against {scores[0]:.1f} at the start" if kept and 0 in scores else ""
        which = (
            f"Those of step {kept:,} were kept" if kept else "The starting weights stayed the best"
        )
        lines.append(f"{which}: SA {scores[kept]:.1f} on {held_out}{before}.")
    return "\n".join(lines)
