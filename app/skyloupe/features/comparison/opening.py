"""Opening layers from the paths and names that a user gives."""

from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.places import without_full_stop, without_place
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined, joined_by_or
from skyloupe.features.comparison.dataset_folders import dataset_folders
from skyloupe.features.comparison.datasets_layer import DatasetsLayer
from skyloupe.features.comparison.folder_layer import FolderLayer
from skyloupe.features.comparison.folder_opening import Use, foreign_layer, open_folder
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.model_folders import ModelFolders, ModelSearch, is_searchable
from skyloupe.features.comparison.model_layer import ModelLayer, is_model
from skyloupe.features.comparison.names import name_layers
from skyloupe.features.comparison.project_layers import AnnotatorLayer, DatasetLayer
from skyloupe.features.comparison.results_layer import ResultsLayer
from skyloupe.features.comparison.table_layer import TableLayer
from skyloupe.features.comparison.video_layer import VideoLayer, is_video_truth
from skyloupe.features.detection.batch import LazyPredictor
from skyloupe.formats.annotations import box_table
from skyloupe.formats.annotations.catalogue import (
    FORMATS,
    format_of,
    is_coco_results,
    is_label_file,
)
from skyloupe.project.foreign_dataset import explain_absence, find_foreign
from skyloupe.project.project import Project, find_annotator
from skyloupe.project.project_dataset import has_work, open_saved_work
from skyloupe.project.store import VERIFIED, Store

Source = str | Path

REFERENCE = "reference"  # as a truth, it stands for the project's reference masks

_TABLE_SUFFIXES = ".csv", ".tsv", ".txt"
FILE_SUFFIXES = (".json", ".xml", ".yaml", ".yml", *_TABLE_SUFFIXES)  # that can be a layer


def open_layers(sources: Sequence[Source], project: Project | None) -> list[Layer]:
    """A layer for each annotator. A string is an annotator of `project`, or else a path."""
    return _together([_open_or_wait(x, project, None, Use.ANNOTATOR) for x in sources])


def open_scored_layers(
    sources: Sequence[Source],
    project: Project | None,
    annotator: str | None = None,
    segmenter: LazyPredictor | None = None,
) -> list[Layer]:
    """A layer for each model, and then one for the truth, which is the last source.

    One folder may hold several models, and several folders may be one model's datasets.
    A source that is a model's file is run with the settings of `segmenter`.
    """
    truth = _open_truth(sources[-1], project, annotator)
    return _with_models(sources[:-1], truth, project, annotator, segmenter)


def open_arguments(
    sources: Sequence[Source],
    folder: str | Path | None,
    annotator: str | None = None,
    segmenter: LazyPredictor | None = None,
) -> tuple[Project | None, list[Layer]]:
    """The project in `folder`, and the scored layers. For videos, it is only their store."""
    if folder and is_video_truth(path := Path(sources[-1]), Path(folder)):
        truth = VideoLayer.open(path, Path(folder), annotator)
        return None, _with_models(sources[:-1], truth, None, annotator, segmenter)
    project = Project.existing(Path(folder)) if folder else None
    return project, open_scored_layers(sources, project, annotator, segmenter)


def _with_models(
    predictions: Sequence[Source],
    truth: Layer,
    project: Project | None,
    annotator: str | None,
    segmenter: LazyPredictor | None,
) -> list[Layer]:
    search, models = ModelSearch(truth), list[ModelFolders | Source]()
    for source in predictions:
        models += search.add(Path(source)) if _is_plain_folder(source, project) else [source]
    if predictions and not models:
        text = tr("{path}: has no folder for {datasets}, as in {truth}")
        raise SkyloupeError(
            text.format(
                path=predictions[0], datasets=joined_by_or(search.datasets), truth=truth.source
            )
        )

    def open_one(model: ModelFolders | Source) -> Layer | Path:
        if isinstance(model, ModelFolders):
            return _open_model(model, truth)
        if is_model(model):
            return ModelLayer(model, segmenter or LazyPredictor())
        return _open_or_wait(model, project, annotator, Use.PREDICTION)

    return _together([*map(open_one, models), truth], search.datasets)


def _open_truth(source: Source, project: Project | None, annotator: str | None) -> Layer:
    if (
        project
        and project.references
        and source == REFERENCE
        and not find_annotator(project.store, REFERENCE)
    ):
        root = project.references.root
        truth = (
            _open_datasets(root, project, annotator) or _together([open_folder(root, Use.TRUTH)])[0]
        )
        if _store_at(root, project):  # the folder's name would open the project's own masks
            truth.source = REFERENCE
        return truth
    path, work = Path(source), project.store.folder if project else None
    is_plain = _is_plain_folder(source, project) and not is_video_truth(path, work)
    datasets = _open_datasets(path, project, annotator) if is_plain else None
    return datasets or _together([_open_or_wait(source, project, annotator, Use.TRUTH)])[0]


def _open_datasets(path: Path, project: Project | None, annotator: str | None) -> Layer | None:
    """The truth in a folder, if that has several datasets."""
    parts, problems = {}, {}
    for folder in dataset_folders(path):
        try:
            parts[folder.name] = _open(folder, project, annotator, Use.TRUTH)
        except SkyloupeError as problem:
            problems[folder] = without_place(folder, cause_of(problem))
    if len(parts) < 2:
        return None
    truth = DatasetsLayer(path, parts)
    for folder, cause in problems.items():
        remark = tr("Not scored: {cause}").format(cause=without_full_stop(cause))
        truth.warnings.add(str(folder), remark)
    return truth


def _open_model(model: ModelFolders, truth: Layer) -> Layer:
    if isinstance(truth, DatasetsLayer) and "" not in model.parts:
        parts = {name: open_folder(x, Use.PREDICTION) for name, x in model.parts.items()}
        layer: Layer = DatasetsLayer(model.source, parts)
    else:
        layer = open_folder(next(iter(model.parts.values())), Use.PREDICTION)
        layer.source = str(model.source)
    layer.name = model.name or ""
    return layer


def _is_plain_folder(source: Source, project: Project | None) -> bool:
    """Whether it is a folder, and neither a project's nor an annotator's name."""
    if not str(source).strip():
        return False
    if project and isinstance(source, str) and find_annotator(project.store, source):
        return False
    path = Path(source)
    return is_searchable(path) and not (path.is_dir() and _store_at(path, project))


def _open_or_wait(
    source: Source, project: Project | None, annotator: str | None, use: Use
) -> Layer | Path:
    """The layer or, for COCO results, their path: they can be read only beside another layer."""
    return Path(source) if is_coco_results(Path(source)) else _open(source, project, annotator, use)


def _together(opened: Sequence[Layer | Path], datasets: Sequence[str] = ()) -> list[Layer]:
    """The layers, each with a name and files of its own."""
    others = [each for each in opened if isinstance(each, Layer)]
    layers = [each if isinstance(each, Layer) else ResultsLayer(each, others) for each in opened]
    for outer, inner in permutations((x for x in layers if isinstance(x, FolderLayer)), 2):
        outer.leave_out(inner)
    name_layers(layers, datasets)
    return layers


def annotator_names(project: Project) -> list[str]:
    """The annotators that can be opened as layers, including "verified" if it has masks."""
    verified = ["verified"] if project.store.annotated_items(VERIFIED) else []
    return list(dict.fromkeys([*project.store.annotators(), *verified]))


def own_truths(project: Project | None) -> dict[str, Source]:
    """The sources that stand for the project's reference masks and for its dataset, by title."""
    truths = {
        tr("The reference masks"): _reference_source(project),
        tr("The project's finished images"): (
            project.store.media if project and has_work(project.store) else None
        ),
    }
    return {title: source for title, source in truths.items() if source}


def default_truth(project: Project | None) -> Source | None:
    return next(iter(own_truths(project).values()), None)


def _reference_source(project: Project | None) -> Source | None:
    """The folder of the reference masks, unless that names the project too, once it has work."""
    if not (project and project.references):
        return None
    root = project.references.root
    return REFERENCE if root.resolve() in project.store.roots else root


def source_of(layer: Layer) -> Source:
    return layer.source if isinstance(layer, AnnotatorLayer) else Path(layer.source)


def command_arguments(layers: Sequence[Layer], project: Project | None) -> list[str | Path]:
    """The command-line arguments that open these layers again."""
    words = list(map(source_of, layers))
    if names := {x.rule.annotator for x in layers if isinstance(x, DatasetLayer)} - {None}:
        words.append(f"--annotator={names.pop()}")
    if model := next((x for x in layers if isinstance(x, ModelLayer)), None):
        scale, whole_image = model.maps.segmenter.scale, model.maps.segmenter.whole_image
        words += [f"--scale={scale:g}"] if scale else ["--whole-image"] * whole_image
    if isinstance(layers[-1], VideoLayer):
        words += layers[-1].arguments()
    elif project and project.store.exists:
        words += ["--project", project.store.folder]
    return words


def _open(source: Source, project: Project | None, annotator: str | None, use: Use) -> Layer:
    if not str(source).strip():
        raise SkyloupeError("A folder's or an annotator's name is empty.")
    if project and isinstance(source, str) and (name := find_annotator(project.store, source)):
        return AnnotatorLayer(project.as_annotator(name))
    path, work = Path(source), project.store.folder if project else None
    if use is Use.TRUTH and is_video_truth(path, work):
        return VideoLayer.open(path, work, annotator)
    if path.is_file() and path.suffix.lower() in _TABLE_SUFFIXES and not _is_label_text(path):
        return TableLayer(path, box_table.read_lines(path))
    if path.is_file() and (found := find_foreign(path)):
        return foreign_layer(found, path, use)
    if is_label_file(path):
        raise explain_absence(path)
    if path.is_file():
        text = tr("{path}: a file. Give the folder that holds the masks.")
        raise SkyloupeError(text.format(path=path))
    if not path.is_dir():
        if project is None:
            text = tr("{path}: no such folder. For an annotator's name, add --project.")
            raise SkyloupeError(text.format(path=path))
        names = joined(project.store.annotators()) or tr("nobody yet")
        text = tr("{source}: neither a folder nor one of the annotators ({names})")
        raise SkyloupeError(text.format(source=source, names=names))
    if store := _store_at(path, project):
        return DatasetLayer(open_saved_work(store.media, store.folder, annotator))
    return open_folder(path, use)


def _is_label_text(path: Path) -> bool:
    kind = format_of(path)
    return kind is not None and FORMATS[kind].per_image


def _store_at(folder: Path, project: Project | None) -> Store | None:
    """The store of the project whose root is `folder`. A subfolder of a project has none."""
    folder = folder.resolve()
    store = project.store if project and project.store.media == folder else Store.open(folder)
    return store if folder in store.roots and has_work(store) else None
