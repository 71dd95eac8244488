"""Opening layers from the paths and names that a user gives."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.features.comparison.folder_layer import FolderLayer
from skyloupe.features.comparison.folder_opening import Use, foreign_layer, open_folder
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.model_layer import ModelLayer, is_model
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

_TABLE_SUFFIXES = ".csv", ".tsv", ".txt"
FILE_SUFFIXES = (".json", ".xml", ".yaml", ".yml", *_TABLE_SUFFIXES)  # that can be a layer


def open_layers(sources: Sequence[Source], project: Project | None) -> list[Layer]:
    """A layer for each annotator. A string is an annotator of `project`, or else a path."""
    return _open_all(sources, project, None, [Use.ANNOTATOR] * len(sources))


def open_scored_layers(
    sources: Sequence[Source],
    project: Project | None,
    annotator: str | None = None,
    segmenter: LazyPredictor | None = None,
) -> list[Layer]:
    """A layer for each model, and then one for the truth, which is the last source.

    A source that is a model's file is run with the settings of `segmenter`.
    """
    uses = [*[Use.PREDICTION] * (len(sources) - 1), Use.TRUTH]
    return _open_all(sources, project, annotator, uses, segmenter)


def _open_all(
    sources: Sequence[Source],
    project: Project | None,
    annotator: str | None,
    uses: list[Use],
    segmenter: LazyPredictor | None = None,
) -> list[Layer]:
    def open_one(source: Source, use: Use) -> Layer | Path:
        if use is Use.PREDICTION and is_model(source):
            return ModelLayer(source, segmenter or LazyPredictor())
        if is_coco_results(Path(source)):
            return Path(source)
        return _open(source, project, annotator, use)

    opened = list(map(open_one, sources, uses))
    others = [each for each in opened if isinstance(each, Layer)]
    layers = [each if isinstance(each, Layer) else ResultsLayer(each, others) for each in opened]
    for outer, inner in permutations((x for x in layers if isinstance(x, FolderLayer)), 2):
        outer.leave_out(inner)
    _distinct_names(layers)
    return layers


def annotator_names(project: Project) -> list[str]:
    """The annotators that can be opened as layers, including "verified" if it has masks."""
    verified = ["verified"] if project.store.annotated_items(VERIFIED) else []
    return list(dict.fromkeys([*project.store.annotators(), *verified]))


def default_truth(project: Project | None) -> Path | None:
    """The folder of the project's reference masks, unless it would open as the project itself."""
    folder = project.references.root if project and project.references else None
    return folder if folder and not _store_at(folder, project) else None


def command_arguments(layers: Sequence[Layer], project: Project | None) -> list[str | Path]:
    """The command-line arguments that open these layers again."""
    words = [x.source if isinstance(x, AnnotatorLayer) else Path(x.source) for x in layers]
    if names := {x.rule.annotator for x in layers if isinstance(x, DatasetLayer)} - {None}:
        words.append(f"--annotator={names.pop()}")
    if model := next((x for x in layers if isinstance(x, ModelLayer)), None):
        scale, whole_image = model.maps.segmenter.scale, model.maps.segmenter.whole_image
        words += [f"--scale={scale:g}"] if scale else ["--whole-image"] * whole_image
    if project and project.store.exists:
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
        raise SkyloupeError(f"{path}: a file. Give the folder that holds the masks.")
    if not path.is_dir():
        if project is None:
            raise SkyloupeError(f"{path}: no such folder. For an annotator's name, add --project.")
        names = ", ".join(project.store.annotators()) or "nobody yet"
        raise SkyloupeError(f"{source}: neither a folder nor one of the annotators ({names})")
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
    is_root = folder in (store.media, store.folder, store.folder.parent)
    return store if is_root and has_work(store) else None


def _distinct_names(layers: Sequence[Layer]) -> None:
    """Makes the layers' names unique. Models' folders are often all named after the dataset."""
    uses = Counter(layer.name for layer in layers)
    for layer in layers:
        if uses[layer.name] > 1 and (path := Path(layer.source)).exists():
            layer.name = "/".join(path.resolve().parts[-2:])
    taken: set[str] = set()
    for number, layer in enumerate(layers, start=1):
        while layer.name in taken:
            layer.name += f" ({number})"
        taken.add(layer.name)
