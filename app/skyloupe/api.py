"""The calls that `skyloupe` offers to scripts. They take plain values, and keep their form."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from skyloupe.core.annotation import Annotation
from skyloupe.core.choices import choose
from skyloupe.core.errors import SkyloupeError, check_working_folder, system_errors
from skyloupe.core.files import optional_path
from skyloupe.core.mask import Mask
from skyloupe.core.progress import OnProgress
from skyloupe.features.agreement.results import compare_layers
from skyloupe.features.agreement.tracks.passes import are_tracks, open_passes
from skyloupe.features.agreement.tracks.results import compare_tracks
from skyloupe.features.check.missed import MissedProgress
from skyloupe.features.check.results import check_dataset
from skyloupe.features.checkup import check_installation, checks_json
from skyloupe.features.comparison.opening import open_layers
from skyloupe.features.comparison.subsets import Subset
from skyloupe.features.datasets.calls import open_source
from skyloupe.features.detection.batch import LazyPredictor
from skyloupe.features.detection.finder import Finder
from skyloupe.features.mask_eval import plots as mask_plots
from skyloupe.features.mask_eval.batch import ScoringSources
from skyloupe.features.mask_eval.calls import score_sources
from skyloupe.features.mask_eval.columns import columns_named
from skyloupe.features.mask_eval.images import ScoringOptions
from skyloupe.features.mask_eval.tables import paper_table
from skyloupe.features.propagation.batch import carry_masks
from skyloupe.features.tracking.calls import review_results
from skyloupe.features.tracking.paper_files import PaperFiles
from skyloupe.features.tracking.review import EXAMINED, with_causes
from skyloupe.features.tracking.runs import ScoringRules
from skyloupe.features.tracking.tables import TableChoice
from skyloupe.features.tracking.trackers import trackers_in
from skyloupe.features.tracking.versus import compare_trackers
from skyloupe.formats import mask_png
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.inference.sam.weights import DEFAULT_MODEL
from skyloupe.metrics.masks import DEFAULT_TOLERANCE
from skyloupe.metrics.tracks import Protocol
from skyloupe.project.project import Project
from skyloupe.reports.figure_files import FigureFiles
from skyloupe.reports.table_writer import TableWriter
from skyloupe.reports.versus import Pairing
from skyloupe.workers.config import Workers


@system_errors()
def carry(
    images: str | Path,
    masks: str | Path,
    output: str | Path,
    *,
    project: str | Path | None = None,
    model: str | Path = DEFAULT_MODEL,
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """What `skyloupe carry --json` does and prints."""
    check_working_folder()
    folders = Path(images), Path(masks), Path(output)
    return carry_masks(
        *folders,
        project=optional_path(project),
        model=str(model),
        device=device,
        force=force,
        workers=Workers.for_script(workers, scheduler),
    ).as_json()


@system_errors()
def read_mask(path: str | Path) -> Mask:
    return mask_png.read(Path(path)).mask


@system_errors()
def read_annotations(
    path: str | Path, *, project: str | Path | None = None, annotator: str | None = None
) -> dict[str, Annotation]:
    """Every image of a project by its relative path, those not looked at included."""
    opened = Project.of_saved_work(Path(path), optional_path(project), annotator)
    return {item: opened.read(item)[0] for item in opened.items}


@system_errors()
def check_masks(
    source: str | Path,
    *,
    kind: str | None = None,
    images: str | Path | None = None,
    project: str | Path | None = None,
    annotator: str | None = None,
    model: str | Path = DEFAULT_MODEL,
    missed: bool = True,
    detector: str | Path | None = None,
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: OnProgress | None = None,
) -> dict[str, Any]:
    """What `skyloupe check --json` prints."""
    dataset = open_source(source, kind, images, project, annotator)
    return check_dataset(
        dataset,
        optional_path(project),
        model=str(model),
        finder=Finder(optional_path(detector), device) if missed else None,
        device=device,
        workers=Workers.for_script(workers, scheduler),
        on_progress=on_progress,
        missed_progress=MissedProgress(on_progress),
    ).as_json()


@system_errors()
def score_masks(
    predictions: str | Path | Sequence[str | Path],
    truth: str | Path,
    *,
    project: str | Path | None = None,
    annotator: str | None = None,
    resize: bool = False,
    tolerance: int = DEFAULT_TOLERANCE,
    split: str | None = None,
    flight: str | None = None,
    dataset: str | None = None,
    scale: float | None = None,
    whole_image: bool = False,
    device: str | None = None,
    versus: tuple[str, str] | None = None,
    versus_by: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    names: Mapping[str, str] | None = None,
    columns: str | Sequence[str] | None = None,
    table: str | Path | None = None,
    plots: str | Path | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """What `skyloupe score masks --json` prints."""
    given = [*([predictions] if isinstance(predictions, str | Path) else predictions), truth]
    measures = columns_named(columns)
    table_file = TableWriter(table, [*given, project], force) if table else None
    plot_files = FigureFiles(Path(plots), [*given, project], force) if plots else None
    pool = Workers.for_script(workers, scheduler)
    result, compared, _ = score_sources(
        ScoringSources(pool, given, optional_path(project), annotator),
        LazyPredictor(None, device, scale, whole_image),
        ScoringOptions(resize, tolerance, Subset(split, flight, dataset)),
        names or {},
        Pairing.of(versus, versus_by),
        plot_files,
    )
    if table_file:
        table_file.write(paper_table(result, measures))
    if plot_files:
        plot_files.save_plots(mask_plots.all_charts(result, measures))
    return result.as_json(versus=compared and compared.as_json())


@system_errors()
def agree(
    *annotators: str | Path,
    project: str | Path | None = None,
    tolerance: int = DEFAULT_TOLERANCE,
    seed: int = 0,
    tracks: bool = False,
) -> dict[str, Any]:
    """What `skyloupe agree --json` prints."""
    if tracks or are_tracks(annotators, optional_path(project)):
        return compare_tracks(open_passes(annotators, optional_path(project))).as_json()
    opened = Project.existing(Path(project)) if project else None
    result = compare_layers(open_layers(annotators, opened), opened, tolerance=tolerance, seed=seed)
    return result.as_json()


@system_errors()
def score_tracks(
    results: str | Path | Sequence[str | Path],
    truth: str | Path,
    *,
    protocol: str = "focustrack",
    channel: str = "thermal",
    any_length: bool = False,
    corners: bool | Sequence[str] = False,
    zeros_absent: bool | Sequence[str] = False,
    trained: bool | Sequence[str] = False,
    corrected: bool = False,
    project: str | Path | None = None,
    annotator: str | None = None,
    examine: int = EXAMINED,
    workers: int | None = None,
    scheduler: str | None = None,
    plots: str | Path | None = None,
    force: bool = False,
    versus: tuple[str, str] | None = None,
    versus_by: str | None = None,
    names: Mapping[str, str] | None = None,
    columns: str | Sequence[str] | None = None,
    table: str | Path | None = None,
    attribute_table: str | Path | None = None,
    attribute_measure: str | None = None,
) -> dict[str, Any]:
    """What `skyloupe score tracks --json` prints."""
    rules = ScoringRules(choose(protocol, Protocol), any_length, corrected)
    folders = [Path(each) for each in ([results] if isinstance(results, str | Path) else results)]
    if not folders:
        raise SkyloupeError("Give at least one folder of results.")
    choice = TableChoice.of(rules.protocol, columns, attribute_measure)
    files = PaperFiles(
        [*folders, truth],
        choice,
        table=table,
        attribute_table=attribute_table,
        plots=plots,
        force=force,
    )
    trackers = partial(
        trackers_in,
        corners=_names(corners),
        zeros_absent=_names(zeros_absent),
        trained=_names(trained),
        names=names,
        truth=Path(truth),
    )
    camera, pool = choose(channel, Channel), Workers.for_script(workers, scheduler)
    review = review_results(
        folders, trackers, Path(truth), rules, camera, optional_path(project), annotator, pool
    )
    compared = compare_trackers(review, Pairing.of(versus, versus_by))
    review = with_causes(review, examine, workers=pool)
    files.write(review)
    return review.as_json(versus=compared and compared.as_json())


@system_errors()
def doctor(*, device: str | None = None) -> dict[str, Any]:
    """What `skyloupe doctor --json` prints, but for the checks of the window."""
    return checks_json(list(check_installation(device)))


def _names(which: bool | Sequence[str]) -> list[str]:
    """The trackers that an option is for. True stands for all."""
    if isinstance(which, bool):
        return ["all"] * which
    return [which] if isinstance(which, str) else [*map(str, which)]
