import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, echo

from skyloupe.cli.options import CameraChannel, Device, Json, ProjectFolder
from skyloupe.cli.output import Bars, print_json, progress_bars, warn
from skyloupe.core.wording import counted
from skyloupe.inference.trackers.catalogue import NANO, set_up
from skyloupe.workflows.tracks.discovery import Channel
from skyloupe.workflows.tracks.sequences import SequenceSet

if TYPE_CHECKING:
    from skyloupe.inference.trackers.training import State
    from skyloupe.workflows.tracking.training import Trained

_SECONDS_BETWEEN_LINES = 60


def tracker(
    data: Annotated[Path, Argument(help="Sequence folders with labels, or a project of videos.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .safetensors file.")],
    minutes: Annotated[
        float | None, Option(metavar="N", help="How long. 10, unless --steps is given.")
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, metavar="N", help="Unlike minutes, the same on any machine.")
    ] = None,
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
    batch_size: Annotated[int | None, Option(min=2, max=1024, metavar="N")] = None,
    seed: Annotated[int, Option(min=0, max=2**32, metavar="N")] = 0,
    channel: CameraChannel = Channel.THERMAL,
    project: ProjectFolder = None,
    device: Device = None,
    force: Annotated[
        bool, Option("--force", help="Start again, and replace weights that are already there.")
    ] = False,
    json: Json = False,
) -> None:
    """Fine-tune or train FocusTrack. Run it again to go on where it stopped."""
    setup = set_up(tracker, weights)
    sequences = SequenceSet(data, channel=channel, project=project)
    from skyloupe.workflows.tracking.training import Recipe, train_tracker  # it loads torch

    recipe = Recipe(setup, from_scratch, minutes, steps, batch_size, seed, backgrounds)
    try:
        with progress_bars("Training (%)") as bars:
            watcher = _Watcher(bars)
            trained = train_tracker(sequences, output, recipe, watcher, device=device, force=force)
    except KeyboardInterrupt:
        warn("Stopped. Run the same command, without --force, to go on from here.")
        raise Exit(130) from None
    if json:
        summary = asdict(trained)
        print_json(summary, [{"step": x, "sa": y} for x, y in summary.pop("scores").items()])
    else:
        echo(_describe(trained, output))


class _Watcher:
    """A bar on a terminal, and in a log a line each minute."""

    def __init__(self, bars: Bars) -> None:
        self._bars, self.reading, self.notice = bars, bars.another("Reading sequences"), bars.warn
        self._scores: int | None = None
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES

    def training(self, state: "State") -> None:
        if self._scores is None and state.step:
            self.notice(f"Going on from step {state.step:,}.")
        for step, score in list(state.scores.items())[self._scores or 0 :]:
            self.notice(f"Step {step:,}: SA {score:.1f} on the held-out sequences.")
        self._scores = len(state.scores)
        self._bars.advance(int(100 * state.done), 100)
        if state.loss is not None and time.monotonic() > self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            self.notice(f"Step {state.step:,} ({state.done:.0%}): loss {state.loss:.3f}.")


def _describe(trained: "Trained", output: Path) -> str:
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
