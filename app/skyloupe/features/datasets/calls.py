"""The work on datasets, for scripts. The calls take and give plain values."""

from functools import cache
from pathlib import Path

from skyloupe.core.choices import choose
from skyloupe.core.errors import SkyloupeError, system_errors
from skyloupe.core.files import optional_path, write_text
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.features.datasets.export import conversion
from skyloupe.features.datasets.export.conversion import ConversionSource
from skyloupe.features.datasets.export.export import export_dataset
from skyloupe.features.datasets.export.layout import DESTINATIONS, Layout
from skyloupe.features.datasets.export.result import ExportResult
from skyloupe.features.datasets.frames.extraction import (
    ExtractedFrame,
    extract_frames,
    find_videos,
    frame_writers,
)
from skyloupe.features.datasets.frames.report import frames_json
from skyloupe.features.datasets.frames.screening import FrameInterval
from skyloupe.features.datasets.splits.splitting import (
    DEFAULT_SHARES,
    SplitConfig,
    SplitResult,
    check_split,
    draw_split,
    save_split,
)
from skyloupe.features.datasets.statistics import figures
from skyloupe.features.datasets.statistics.card import card as card_text
from skyloupe.features.datasets.statistics.statistics import describe
from skyloupe.features.datasets.survey import SCENE
from skyloupe.formats.annotations.catalogue import FormatName
from skyloupe.inference.sam.engine import load_sam
from skyloupe.inference.sam.weights import DEFAULT_MODEL
from skyloupe.media.output_guard import check_reports
from skyloupe.project.dataset import Dataset
from skyloupe.project.project_dataset import ProjectDataset, open_dataset
from skyloupe.reports.figure_files import save_page
from skyloupe.reports.results import Figures


@system_errors()
def export(
    path: str | Path,
    destination: str | Path,
    *,
    project: str | Path | None = None,
    annotator: str | None = None,
    include_unfinished: bool = False,
    force: bool = False,
    use_verified: bool = True,
    by_split: bool | None = None,
    strip_location: bool = True,
    verified_only: bool = False,
) -> ExportResult:
    """Writes a project as `Imgs/` and `GT/` under `destination`, or under each of its splits."""
    source = ConversionSource(
        Path(path),
        optional_path(project),
        annotator,
        FormatName.SKYLOUPE,
        use_verified=use_verified,
    )
    return conversion.convert(
        source.open(),
        Path(destination),
        Layout(by_split=by_split, strip_location=strip_location),
        include_unfinished=include_unfinished,
        verified_only=verified_only,
        force=force,
    )


@system_errors()
def convert(
    source: str | Path,
    destination: str | Path,
    to: str,
    *,
    kind: str | None = None,
    images: str | Path | None = None,
    project: str | Path | None = None,
    annotator: str | None = None,
    include_unfinished: bool = False,
    force: bool = False,
    edges: bool = False,
    instances: bool = False,
    palette: bool = False,
    tile: int | None = None,
    overlap: int = 0,
    by_split: bool | None = None,
    strip_location: bool | None = None,
    verified: bool = True,
    verified_only: bool = False,
    sam: bool = False,
    model: str | Path = DEFAULT_MODEL,
    device: str | None = None,
) -> Figures:
    """What `skyloupe convert --json` does and prints."""
    if verified_only and not verified:
        raise SkyloupeError("verified_only cannot go with verified=False.")
    layout = Layout(
        to=choose(to, DESTINATIONS),
        edges=edges,
        instances=instances,
        palette=palette,
        tile=tile,
        overlap=overlap,
        by_split=by_split,
        strip_location=strip_location,
    )
    reading = optional_path(project), annotator, _format(kind), optional_path(images), verified
    return conversion.convert(
        ConversionSource(Path(source), *reading).open(layout.to),
        Path(destination),
        layout,
        include_unfinished=include_unfinished,
        verified_only=verified_only,
        force=force,
        annotator=annotator,
        load_sam=cache(lambda: load_sam(str(model), device)) if sam else None,
    ).as_json()


@system_errors()
def split(
    source: str | Path,
    output: str | Path | None = None,
    *,
    to: str = "png",
    shares: str = DEFAULT_SHARES,
    seed: int = 0,
    by: str = SCENE,
    check: bool = False,
    ignore_names: bool = False,
    afresh: bool = False,
    kind: str | None = None,
    images: str | Path | None = None,
    project: str | Path | None = None,
    annotator: str | None = None,
    strip_location: bool | None = None,
    verified_only: bool = False,
    force: bool = False,
) -> Figures:
    """What `skyloupe split --json` does and prints."""
    layout = Layout(to=choose(to, DESTINATIONS), by_split=True, strip_location=strip_location)
    config = SplitConfig(shares=shares, seed=seed, by=by, by_name=not ignore_names, afresh=afresh)
    result, exported = split_and_export(
        open_source(source, kind, images, project, annotator, lenient=True),
        config,
        optional_path(output),
        layout,
        check=check,
        verified_only=verified_only,
        force=force,
    )
    found = result.as_json()
    if exported:  # the command warns of these
        found["summary"]["export"] = {"failed": exported.failed, "warnings": exported.warnings}
    return found


def split_and_export(
    dataset: Dataset,
    config: SplitConfig,
    output: Path | None,
    layout: Layout,
    *,
    check: bool,
    verified_only: bool,
    force: bool,
    on_progress: OnProgress | None = None,
) -> tuple[SplitResult, ExportResult | None]:
    """Draws or checks a split, exports it if there is an `output`, and saves it in a project."""
    result, exported = (check_split if check else draw_split)(dataset, config, on_progress), None
    if output:
        exported = export_dataset(
            dataset,
            output,
            layout,
            verified_only=verified_only,
            force=force,
            splits=result.by_item,
            on_progress=on_progress,
        )
    if isinstance(dataset, ProjectDataset) and not check:
        save_split(result, dataset.project.store, on_progress)
    return result, exported


@system_errors()
def stats(
    source: str | Path,
    *,
    by: str = SCENE,
    kind: str | None = None,
    images: str | Path | None = None,
    project: str | Path | None = None,
    annotator: str | None = None,
    card: str | Path | None = None,
    plots: str | Path | None = None,
    force: bool = False,
) -> Figures:
    """What `skyloupe stats --json` does and prints."""
    check_reports([card, plots], [source, images, project], force)
    result = describe(open_source(source, kind, images, project, annotator, lenient=True), by)
    if plots:
        save_page(Path(plots), figures.charts(result))
    if card:
        write_text(Path(card), card_text(result))
    return result.as_json()


@system_errors()
def frames(
    video: str | Path,
    output: str | Path,
    *,
    every: int | None = None,
    seconds: float | None = None,
    skip_flagged: bool = False,
    png: bool = False,
    force: bool = False,
    on_progress: OnProgress | None = None,
) -> Figures:
    """What `skyloupe frames --json` does and prints."""
    interval, notices = FrameInterval.of(every, seconds), list[str]()
    videos = find_videos(Path(video), notices.append)
    writers = frame_writers(videos, Path(output), png=png, force=force)
    results: list[ExtractedFrame] = []
    for writer in with_progress(writers, on_progress):
        results += extract_frames(
            writer, interval, lambda *_: None, notices.append, skip_flagged=skip_flagged
        )
    return frames_json(results, notices)


def open_source(
    source: str | Path,
    kind: str | None,
    images: str | Path | None,
    project: str | Path | None,
    annotator: str | None,
    *,
    lenient: bool = False,
) -> Dataset:
    """`open_dataset`, from the plain values of a script."""
    return open_dataset(
        Path(source),
        project=optional_path(project),
        annotator=annotator,
        kind=_format(kind),
        images=optional_path(images),
        lenient=lenient,
    )


def _format(kind: str | None) -> FormatName | None:
    return choose(kind, FormatName) if kind else None
