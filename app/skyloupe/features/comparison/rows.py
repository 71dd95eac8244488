"""Several layers matched image by image, and the grouping of their results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import join_text, tr, translatable
from skyloupe.core.wording import joined_by_and
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.project_layers import ProjectLayer
from skyloupe.formats.layouts.known import explain_name
from skyloupe.formats.layouts.pairing import key_of, pair
from skyloupe.formats.layouts.scan import scan_folder
from skyloupe.formats.layouts.vocabulary import content_folders
from skyloupe.formats.tables import Column, Record, Table
from skyloupe.media.folders import natural_order
from skyloupe.metrics.detection import SizeClass
from skyloupe.project.project import Project
from skyloupe.project.store import Store

Result = TypeVar("Result", bound="ImageResult")
Summary = TypeVar("Summary")

_EMPTY, _NOT_SET = translatable("empty"), translatable("(not set)")


@dataclass(eq=False)
class Row:
    name: str  # the entry of the first layer that has one
    entries: dict[Layer, list[str]]
    picture: Path | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    dataset: str | None = None  # where the truth has several
    lacking: frozenset[Layer] = frozenset()  # the models that have nothing for its whole dataset

    def entry(self, layer: Layer) -> str:
        entries = self.entries.get(layer)
        if not entries:
            other, names = next(iter(self.entries.items()))
            text = tr("{place} has no partner in {other}")
            raise SkyloupeError(text.format(place=other.place(names[0]), other=layer.source))
        if len(entries) > 1:
            text = tr(
                "{path}: {files} have one stem. Rename one or, if they are different models' "
                "maps, give each folder on its own."
            )
            raise SkyloupeError(text.format(path=layer.source, files=joined_by_and(entries)))
        return entries[0]


@dataclass(eq=False)
class ImageResult:
    """The base class of a comparison's result for one image."""

    row: Row
    share: float | None = None  # of the frame, in its largest target; None if it was not scored

    @property
    def size(self) -> str | None:
        """The size class of its largest target, or "empty". None if it was not scored."""
        if self.share is None:
            return None
        return SizeClass.of(self.share) if self.share else _EMPTY


def match_rows(layers: Sequence[Layer], project: Project | None = None) -> list[Row]:
    """A row for each image. Every entry of every layer is in one, even if it has no partner."""
    rows: dict[str, Row] = {}
    for layer in layers:
        partners = layer.partners(list(rows))
        for name, entries in partners.items():
            rows[name].entries[layer] = entries
        paired = {entry for entries in partners.values() for entry in entries}
        alone = grouped((key_of(entry), entry) for entry in layer.entries if entry not in paired)
        for entries in alone.values():
            row = Row(entries[0], {}, dataset=layer.dataset_of(entries[0]))
            rows.setdefault(row.name, row).entries[layer] = entries
    _add_pictures(rows, layers, project)
    _add_subfolders(list(rows.values()))
    return sorted(rows.values(), key=lambda row: natural_order(row.name))


def no_match_error(layer: Layer, other: Layer) -> SkyloupeError:
    stem = key_of(layer.entries[0])[-1]
    if len(namesakes := [x for x in other.entries if key_of(x)[-1] == stem]) > 1:
        text = tr("{place} fits both {files} in {other}. Name the subfolder that is meant.")
        return SkyloupeError(
            text.format(
                place=layer.place(layer.entries[0]),
                files=joined_by_and(namesakes[:2]),
                other=other.source,
            )
        )
    text = tr("{path}: no file here is named like one in {other} (compare {first} with {second})")
    first, second = layer.entries[0], other.entries[0]
    problem = text.format(path=layer.source, other=other.source, first=first, second=second)
    return SkyloupeError(join_text("", [problem, explain_name(first) or explain_name(second)]))


def summarise_groups(
    images: Sequence[Result], summarise: Callable[[list[Result]], Summary]
) -> dict[str, dict[str, Summary]]:
    """A summary for each target size, and for each value of each attribute."""
    sizes = [*map(str, SizeClass), *([_EMPTY] if any(x.share == 0 for x in images) else [])]
    groups = {"size": {size: summarise([x for x in images if x.size == size]) for size in sizes}}
    for name in sorted({name for image in images for name in image.row.attributes}):
        by_value = grouped((x.row.attributes.get(name) or _NOT_SET, x) for x in images)
        title = "size (attribute)" if name == "size" else name
        groups[title] = {x: summarise(by_value[x]) for x in sorted(by_value, key=natural_order)}
    return groups


def group_table(name: str, columns: Sequence[Column], rows: Sequence[Record]) -> Table:
    """A table of the groups that `summarise_groups` has under `name`. Each row has a `group`."""
    own = {
        "size": (tr("By size"), tr("Size")),
        "folder": (tr("By folder"), tr("Folder")),
        "flight": (tr("By flight"), tr("Flight")),
    }
    title, heading = own.get(name) or (tr("By {name}").format(name=name), name.capitalize())
    rows = [{**row, "group": tr(_NOT_SET)} if row["group"] == _NOT_SET else row for row in rows]
    return Table(title, [Column("group", heading, translated=name == "size"), *columns], rows)


def images_table(columns: Sequence[Column], items: Sequence[Record]) -> Table:
    """A table of images. After `columns` it has one for each attribute, and one for the problem."""
    names = sorted({name for item in items for name in item["attributes"]})
    last = [Column(f"attribute:{x}", tr("folder") if x == "folder" else x) for x in names]
    last.append(Column("problem", tr("Problem")))
    rows = [{**x, **{f"attribute:{k}": v for k, v in x["attributes"].items()}} for x in items]
    return Table(tr("Images"), [Column("image", tr("Image")), *columns, *last], rows)


def _add_pictures(rows: dict[str, Row], layers: Sequence[Layer], project: Project | None) -> None:
    """Finds each row's image. The layers' own folder comes first: the project may hold others."""
    folder = next((layer.pictures for layer in layers if layer.pictures), None)
    stores = [layer.project.store for layer in layers if isinstance(layer, ProjectLayer)]
    stores += [project.store] if project else []
    if folder := folder or (project.store.media if project else None):
        folder = folder.resolve()
        store = next((x for x in stores if folder.is_relative_to(x.media)), None)
        store = store or Store.open(folder)
        masks = [Path(x.source).resolve() for x in layers if not isinstance(x, ProjectLayer)]
        masks = [each for each in masks if each != folder and each.is_relative_to(folder)]
        images = [
            name
            for name in scan_folder(folder).images
            if not any(map((folder / name).is_relative_to, masks))
        ]
        for name, found in pair(list(rows), images).items():
            if len(found) == 1:
                rows[name].picture = picture = folder / found[0]
                rows[name].attributes = _attributes(store, picture, layers[0])


def _attributes(store: Store, picture: Path, layer: Layer) -> Mapping[str, str]:
    if not picture.is_relative_to(store.media):
        return {}
    try:
        facts = store.item_file(picture.relative_to(store.media).as_posix()).read()
    except SkyloupeError as problem:
        layer.warnings.add(str(problem), tr("Its attributes are left out"))
        return {}
    return facts.attributes if facts else {}


def _add_subfolders(rows: list[Row]) -> None:
    """Adds the subfolder as an attribute. Outside a project, only that tells flights apart."""
    folders = ["/".join(content_folders(row.name)) or "." for row in rows]
    if len(set(folders)) > 1:
        for row, folder in zip(rows, folders, strict=True):
            row.attributes = {"folder": folder, **row.attributes}
