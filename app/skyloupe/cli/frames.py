from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from skyloupe.cli.options import Force, Json
from skyloupe.cli.output import print_json, progress_bars, resumable, warn
from skyloupe.cli.results import Csv, Html, OutputOptions
from skyloupe.core.files import write_text
from skyloupe.core.progress import with_progress
from skyloupe.features.datasets.frames.extraction import (
    ExtractedFrame,
    extract_frames,
    find_videos,
    frame_writers,
)
from skyloupe.features.datasets.frames.report import (
    contact_sheet,
    describe_results,
    frames_json,
    summary_of,
    table_of,
)
from skyloupe.features.datasets.frames.screening import DEFAULT_EVERY, FrameInterval


def frames(
    video: Annotated[Path, Argument(help="A video, or a folder of them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where frames go.")],
    every: Annotated[
        int | None,
        Option(min=1, metavar="N", help=f"Take every Nth frame. By default, {DEFAULT_EVERY}."),
    ] = None,
    seconds: Annotated[
        float | None, Option(metavar="S", help="Take a frame every S seconds instead.")
    ] = None,
    skip_flagged: Annotated[
        bool, Option("--skip-flagged", help="Leave out blurred frames and near-duplicates.")
    ] = False,
    png: Annotated[bool, Option("--png", help="Write lossless PNG, not JPEG.")] = False,
    force: Force = False,
    json: Json = False,
    csv: Csv = None,
    report: Html = None,
) -> None:
    """Take frames from video, and flag blurred ones and near-duplicates. Run it again to resume."""
    interval, notices = FrameInterval.of(every, seconds), list[str]()

    def notify(show: Callable[[str], None], notice: str) -> None:
        notices.append(notice)
        show(notice)

    videos = find_videos(video, partial(notify, warn))
    output_options = OutputOptions(json, csv, report, force, [video, output, *videos.values()])
    writers = frame_writers(videos, output, png=png, force=force)
    results: list[ExtractedFrame] = []
    with resumable(), progress_bars("Videos") as bars:
        progress = bars.another("Frames")
        for writer in with_progress(writers, bars.advance):
            results += extract_frames(
                writer,
                interval,
                progress,
                partial(notify, bars.warn),
                skip_flagged=skip_flagged,
                thumbnails=report is not None,
            )
    output_options.write_csv(lambda: table_of(results))
    if report:
        write_text(report, contact_sheet(results, video))
    for problem in filter(None, (each.problem for each in results)):
        warn(problem)
    if json:
        print_json(**frames_json(results, notices))
    else:
        echo(f"Frames in {output}: {describe_results(results)}")
    if summary_of(results)["failed"]:
        raise Exit(1)
