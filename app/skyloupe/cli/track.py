from contextlib import closing
from dataclasses import fields
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from skyloupe.cli.options import CameraChannel, Device, Force, Json, Scheduler, Weights, WorkerCount
from skyloupe.cli.output import progress_bars, resumable, summarise_batch, warn
from skyloupe.core.arguments import split_arguments
from skyloupe.core.tracking import TrackerSettings
from skyloupe.features.tracking.batch import track_sequences, tracking_json
from skyloupe.features.tracking.runner import TrackingResult
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.inference.trackers.catalogue import NANO, set_up
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.reports.results import describe_layout
from skyloupe.workers.config import Workers


def _setting(text: str, *names: str) -> object:
    return Option(*names, help=text, rich_help_panel="Settings of FocusTrack", show_default=False)


def track(
    context: Context,
    sequences: Annotated[Path, Argument(help="One sequence's folder, or a folder of them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where results go.")],
    tracker: Annotated[
        str,
        Option(
            metavar="NAME",
            help=f"{NANO}, focustrack, csrt, kcf, a plug-in, FILE.py:CLASS or MODULE:CLASS.",
        ),
    ] = NANO,
    weights: Weights = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="An argument of your class, or a built-in tracker's setting. Repeat it for more.",
        ),
    ] = None,
    presence_threshold: Annotated[
        float | None, _setting("Below this presence, the target may be lost.")
    ] = None,
    score_threshold: Annotated[
        float | None, _setting("Below this peak, the target may be lost.")
    ] = None,
    largest_factor: Annotated[
        float | None, _setting("How far SRA widens the search, in target sizes.")
    ] = None,
    window: Annotated[bool | None, _setting("The Hanning window.")] = None,
    sra: Annotated[bool | None, _setting("Search region adjustment.")] = None,
    atm: Annotated[bool | None, _setting("Attention-to-mask.")] = None,
    whole_frame: Annotated[
        bool | None, _setting(f"Whether {NANO} searches the whole frame for a lost target.")
    ] = None,
    camera_motion: Annotated[
        bool | None, _setting(f"Whether {NANO} compensates for camera motion.")
    ] = None,
    size_tolerance: Annotated[
        float | None, _setting(f"{NANO} keeps the box's size through changes below this share.")
    ] = None,
    channel: CameraChannel = Channel.THERMAL,
    device: Device = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Run a tracker from the first box of each sequence. Run it again to resume."""
    given = {x.name: context.params[x.name] for x in fields(TrackerSettings)}
    flags = {name: value for name, value in given.items() if value is not None}
    setup = set_up(tracker, weights, split_arguments(settings or ()), **flags)
    found, results = SequenceSet(sequences, channel=channel), list[TrackingResult]()
    with resumable(), progress_bars("Sequences") as bars:
        frames = bars.another("Frames")
        bars.advance(0, len(found.sequences))
        executor = Workers(workers, scheduler)
        tracked = track_sequences(
            found, output, setup, device=device, force=force, on_progress=frames, workers=executor
        )
        with closing(tracked):
            for result in tracked:
                is_new = all(each.traceback != result.traceback for each in results)
                traceback = result.traceback if is_new else None
                results.append(result)
                bars.advance(len(results), len(found.sequences))
                for text in filter(None, (result.problem, traceback, result.notice)):
                    bars.warn(text)
    for notice in found.notices:
        warn(notice)
    batch = tracking_json(results, setup, found)
    rate = batch["summary"]["frames_per_second"]
    speed = f" {setup.tracker} ran at {rate:,.1f} frames/s." if rate else ""
    layout = f" {describe_layout('the sequences', found.layout)}" if found.layout else ""
    summarise_batch("Results", output, batch, json=json, remark=speed + layout)
