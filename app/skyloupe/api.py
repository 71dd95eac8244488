"""The calls that `skyloupe` offers to scripts. They take plain values, and keep their form."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from skyloupe.core.annotation import Annotation
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError, check_working_folder, system_errors
from skyloupe.core.mask import Map, Mask
from skyloupe.core.progress import OnProgress
from skyloupe.core.prompt import Click, Prompt
from skyloupe.features.agreement.results import compare_layers
from skyloupe.features.agreement.tracks.passes import are_tracks, open_passes
from skyloupe.features.agreement.tracks.results import compare_tracks
from skyloupe.features.check.results import check_dataset
from skyloupe.features.comparison.opening import open_layers, open_scored_layers
from skyloupe.features.comparison.subsets import Subset
from skyloupe.features.datasets.export import conversion
from skyloupe.features.datasets.export.conversion import ConversionSource
from skyloupe.features.datasets.export.layout import DESTINATIONS, Layout
from skyloupe.features.datasets.export.result import ExportResult
from skyloupe.features.datasets.splits.splitting import (
    DEFAULT_SHARES,
    SplitConfig,
    check_split,
    draw_split,
    save_split,
)
from skyloupe.features.datasets.statistics.statistics import describe
from skyloupe.features.datasets.survey import SCENE
from skyloupe.features.detection.batch import LazyPredictor
from skyloupe.features.detection.tiles import TileBlender, check_viewing, override_viewing
from skyloupe.features.loupe.loupe import Loupe
from skyloupe.features.mask_eval.images import ScoringOptions
from skyloupe.features.mask_eval.results import score_layers
from skyloupe.features.propagation.batch import carry_masks
from skyloupe.features.tracking import plots as track_plots
from skyloupe.features.tracking.review import EXAMINED, review_trackers, with_causes
from skyloupe.features.tracking.runs import ScoringRules
from skyloupe.features.tracking.trackers import skip_results, trackers_in
from skyloupe.features.tracking.versus import compare_trackers
from skyloupe.formats import mask_png
from skyloupe.formats.annotations.catalogue import FormatName
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.inference.sam.engine import load_sam
from skyloupe.inference.sam.weights import DEFAULT_MODEL
from skyloupe.media.display import Display
from skyloupe.media.picture import read_picture
from skyloupe.metrics.masks import DEFAULT_TOLERANCE
from skyloupe.metrics.tracks import Protocol
from skyloupe.project.project import Project
from skyloupe.project.project_dataset import ProjectDataset, open_dataset
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.reports.figure_files import FigureFiles
from skyloupe.reports.versus import Pairing


class Sam:
    """SAM behind the loupe. Making one loads torch and the weights, so keep it."""

    @system_errors()
    def __init__(self, model: str | Path = DEFAULT_MODEL, *, device: str | None = None) -> None:
        check_working_folder()
        self._engine = load_sam(str(model), device)

    @system_errors()
    def segment(
        self,
        image: str | Path,
        *,
        points: Iterable[tuple[float, float]] = (),
        negative_points: Iterable[tuple[float, float]] = (),
        box: Box | None = None,
        whole_frame: bool = False,
    ) -> Mask:
        """The mask of one object. Points are (x, y) in the upright image."""
        clicks = [Click(int(x // 1), int(y // 1)) for x, y in points]
        if not (clicks or box):
            raise SkyloupeError(f"{image}: give at least one point or a box")
        clicks += [Click(int(x // 1), int(y // 1), positive=False) for x, y in negative_points]
        picture = read_picture(image)
        frame = picture.frame
        if not all(frame.contains(c.x, c.y) for c in clicks) or (box and not frame.overlap(box)):
            raise SkyloupeError(f"{image}: a prompt is outside its {frame.width} × {frame.height}")
        prompt = Prompt(tuple(clicks), frame.overlap(box) if box else None)
        loupe = Loupe(self._engine, Display(picture), whole_frame=whole_frame)
        return loupe.segment(prompt).best.mask


class Predictor:
    """A segmenter that looks for people. Making one loads torch and the weights, so keep it."""

    @system_errors()
    def __init__(self, weights: str | Path | None = None, *, device: str | None = None) -> None:
        check_working_folder()
        from skyloupe.inference.segmenters.engine import load_predictor

        self._engine = load_predictor(_path(weights), device)

    @system_errors()
    def predict(
        self, image: str | Path, *, scale: float | None = None, whole_image: bool = False
    ) -> Map:
        """What `skyloupe predict` writes: probability × 255 for each pixel of the upright image."""
        check_viewing(scale, whole_image)
        viewing = override_viewing(self._engine.info.viewing, scale, whole_image)
        return TileBlender(self._engine, read_picture(image).rgb, viewing).finish()


@system_errors()
def carry(
    images: str | Path,
    masks: str | Path,
    output: str | Path,
    *,
    project: str | Path | None = None,
    model: str | Path = DEFAULT_MODEL,
    device: str | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """What `skyloupe carry --json` does and prints."""
    check_working_folder()
    folders = Path(images), Path(masks), Path(output)
    return carry_masks(
        *folders, project=_path(project), model=str(model), device=device, force=force
    ).as_json()


@system_errors()
def read_mask(path: str | Path) -> Mask:
    return mask_png.read(Path(path)).mask


@system_errors()
def read_annotations(
    path: str | Path, *, project: str | Path | None = None, annotator: str | None = None
) -> dict[str, Annotation]:
    """Every image of a project by its relative path, those not looked at included."""
    opened = Project.of_saved_work(Path(path), _path(project), annotator)
    return {item: opened.read(item)[0] for item in opened.items}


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
        Path(path), _path(project), annotator, FormatName.SKYLOUPE, use_verified=use_verified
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
    verified_only: bool = False,
) -> dict[str, Any]:
    """What `skyloupe convert --json` does and prints."""
    if to not in DESTINATIONS:
        raise SkyloupeError(f"{to}: choose from {', '.join(DESTINATIONS)}")
    layout = Layout(
        to=FormatName(to),
        edges=edges,
        instances=instances,
        palette=palette,
        tile=tile,
        overlap=overlap,
        by_split=by_split,
        strip_location=strip_location,
    )
    return conversion.convert(
        ConversionSource(Path(source), _path(project), annotator).open(layout.to),
        Path(destination),
        layout,
        include_unfinished=include_unfinished,
        verified_only=verified_only,
        force=force,
        annotator=annotator,
    ).as_json()


@system_errors()
def split(
    source: str | Path,
    *,
    shares: str = DEFAULT_SHARES,
    seed: int = 0,
    by: str = SCENE,
    check: bool = False,
    afresh: bool = False,
    project: str | Path | None = None,
    annotator: str | None = None,
) -> dict[str, Any]:
    """What `skyloupe split --json` does and prints."""
    dataset = open_dataset(Path(source), project=_path(project), annotator=annotator, lenient=True)
    plan = SplitConfig(shares=shares, seed=seed, by=by, afresh=afresh)
    result = (check_split if check else draw_split)(dataset, plan)
    if isinstance(dataset, ProjectDataset) and not check:
        save_split(result, dataset.project.store)
    return result.as_json()


@system_errors()
def stats(
    source: str | Path,
    *,
    by: str = SCENE,
    project: str | Path | None = None,
    annotator: str | None = None,
) -> dict[str, Any]:
    """What `skyloupe stats --json` prints."""
    dataset = open_dataset(Path(source), project=_path(project), annotator=annotator, lenient=True)
    return describe(dataset, by).as_json()


@system_errors()
def check_masks(
    source: str | Path,
    *,
    project: str | Path | None = None,
    annotator: str | None = None,
    model: str | Path = DEFAULT_MODEL,
    device: str | None = None,
    on_progress: OnProgress | None = None,
) -> dict[str, Any]:
    """What `skyloupe check --json` prints."""
    dataset = open_dataset(Path(source), project=_path(project), annotator=annotator)
    return check_dataset(
        dataset, _path(project), model=str(model), device=device, on_progress=on_progress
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
    scale: float | None = None,
    whole_image: bool = False,
    device: str | None = None,
) -> dict[str, Any]:
    """What `skyloupe score masks --json` prints."""
    opened = Project.existing(Path(project)) if project else None
    sources = [predictions] if isinstance(predictions, str | Path) else predictions
    segmenter = LazyPredictor(None, device, scale, whole_image)
    *models, reference = open_scored_layers([*sources, truth], opened, annotator, segmenter)
    options = ScoringOptions(resize, tolerance, Subset(split, flight))
    return score_layers(models, reference, options, opened).as_json()


@system_errors()
def agree(
    *annotators: str | Path,
    project: str | Path | None = None,
    tolerance: int = DEFAULT_TOLERANCE,
    seed: int = 0,
    tracks: bool = False,
) -> dict[str, Any]:
    """What `skyloupe agree --json` prints."""
    if tracks or are_tracks(annotators, _path(project)):
        return compare_tracks(open_passes(annotators, _path(project))).as_json()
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
    corners: bool = False,
    zeros_absent: bool = False,
    plots: str | Path | None = None,
    force: bool = False,
    versus: tuple[str, str] | None = None,
    versus_by: str | None = None,
) -> dict[str, Any]:
    """What `skyloupe score tracks --json` prints."""
    for choice, choices in ((protocol, list(Protocol)), (channel, list(Channel))):
        if choice not in choices:
            raise SkyloupeError(f"{choice}: choose from {', '.join(choices)}")
    rules, camera = ScoringRules(Protocol(protocol), any_length), Channel(channel)
    folders = [Path(each) for each in ([results] if isinstance(results, str | Path) else results)]
    if not folders:
        raise SkyloupeError("Give at least one folder of results.")
    plot_files = FigureFiles(Path(plots), [*folders, truth], force) if plots else None
    trackers = trackers_in(folders, corners=["all"] * corners, zeros_absent=["all"] * zeros_absent)
    sequences = SequenceSet(Path(truth), channel=camera, skip=skip_results(folders))
    review = review_trackers(trackers, sequences, rules)
    review.require_scores()
    compared = compare_trackers(review, Pairing.of(versus, versus_by))
    review = with_causes(review, EXAMINED)
    if plot_files:
        plot_files.save_plots(track_plots.all_charts(review))
    return review.as_json(versus=compared and compared.as_json())


def _path(path: str | Path | None) -> Path | None:
    return Path(path) if path else None
