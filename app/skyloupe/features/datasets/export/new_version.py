"""A corrected dataset in its original's layout. Files that no fix concerns are copied."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cache
from pathlib import Path, PurePosixPath

from skyloupe.core.annotation import Annotation, Instance
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_output
from skyloupe.core.grouping import grouped
from skyloupe.core.mask import union
from skyloupe.core.translation import tr
from skyloupe.core.wording import first_and_more
from skyloupe.features.datasets.correcting import published_instances, root_of
from skyloupe.features.datasets.export.changes import LIST, PAGE
from skyloupe.features.datasets.export.layout import Layout
from skyloupe.features.datasets.export.pictures import copy_picture
from skyloupe.features.datasets.export.repainting import GREY, WHITE, LabelImage, Value
from skyloupe.features.datasets.mask_changes import MaskChange, find_changes
from skyloupe.features.datasets.statistics.card import CARD
from skyloupe.formats import mask_png
from skyloupe.formats.annotations import attributes, png
from skyloupe.formats.annotations.catalogue import format_of
from skyloupe.formats.layouts.pairing import pair, stem_of
from skyloupe.formats.layouts.scan import scan_folder
from skyloupe.formats.layouts.sequences.recording import MANIFEST
from skyloupe.formats.layouts.vocabulary import Role, is_clutter, names_instances, role_of
from skyloupe.media.folders import STORE_FOLDER, fold
from skyloupe.project.dataset import splits_of
from skyloupe.project.linked_annotations import LinkedDataset

_DOCUMENTS = "", ".txt", ".md", ".pdf"  # such as a licence, a legend or a list of a split's images
_OF_AN_EXPORT = LIST, PAGE, MANIFEST, attributes.FILE, CARD


class MapKind(Enum):
    MASK = auto()
    CLASSES = auto()
    INSTANCES = auto()
    EDGES = auto()
    DEPTH = auto()  # which no mask affects
    OTHER = auto()  # such as scribbles and previews, which cannot be made again

    @classmethod
    def beside_masks(cls, place: str) -> "MapKind":
        name = fold(PurePosixPath(place).name)
        if any(word in name for word in ("edge", "boundar", "contour")):
            return cls.EDGES
        if name == fold(png.CLASSES):
            return cls.CLASSES
        if "depth" in name:
            return cls.DEPTH
        return cls.INSTANCES if names_instances(name) and "viz" not in name else cls.OTHER


_Maps = list[tuple[MapKind, Path]]  # of one image


class OriginalFiles:
    """Which files a published dataset has, and which image each belongs to."""

    def __init__(self, original: LinkedDataset, media: Path, root: Path) -> None:
        self.original, self.media, self.root = original, media, root
        entries = original.dataset.entries
        self.maps: dict[str, _Maps] = {
            item: [(MapKind.MASK, entries[name].entry.file)]
            for item, name in original.items.items()
        }
        self._add_side_files()
        self.documents: list[Path] = []
        self.others: list[Path] = []
        if root == media:  # the folder above `Imgs` may be anybody's, such as `Downloads`
            self._sort_remaining_files()

    @classmethod
    def of(cls, original: LinkedDataset, media: Path) -> "OriginalFiles | None":
        """None if the pictures and the masks are not in one dataset's folder."""
        root = root_of(media, original.dataset.source)
        return cls(original, media, root) if root else None

    def has(self, kind: MapKind) -> bool:
        return any(kind is each for maps in self.maps.values() for each, _ in maps)

    def has_splits(self, splits: Mapping[str, str]) -> bool:
        """Whether each image is still in the split that the original gave it."""
        published = splits_of(self.original.dataset)
        return all(splits.get(x) == published.get(y) for x, y in self.original.items.items())

    def same_maps(self, layout: Layout) -> Layout:
        """An ordinary layout, with the kinds of maps that the original has."""
        edges, instances, palette = map(
            self.has, (MapKind.EDGES, MapKind.INSTANCES, MapKind.CLASSES)
        )
        return replace(layout, edges=edges, instances=instances, palette=palette)

    def name_of(self, path: Path) -> PurePosixPath:
        return PurePosixPath(path.relative_to(self.root).as_posix())

    def parts(self, items: Sequence[str]) -> list[str]:
        """The files and folders at the top of a new version."""
        maps = (path for item in items for _, path in self.maps_of(item))
        paths = *(self.media / item for item in items), *maps, *self.documents
        return [attributes.FILE, *dict.fromkeys(self.name_of(path).parts[0] for path in paths)]

    def maps_of(self, item: str) -> _Maps:
        """An image that had no mask gets files like those of another one in its folder."""
        if item in self.maps:
            return self.maps[item]
        folder = PurePosixPath(item).parent
        if not (other := next((x for x in self.maps if PurePosixPath(x).parent == folder), None)):
            return []
        stems = stem_of(other), stem_of(item)
        alike = ((kind, x) for kind, x in self.maps[other] if stems[0] in x.stem)
        return [(kind, x.with_stem(x.stem.replace(*stems, 1))) for kind, x in alike]

    def _add_side_files(self) -> None:
        only = None
        if self.root != self.media:
            beside = (x.name for x in self.root.iterdir() if x.is_dir())
            only = {self.media.name, *(x for x in beside if role_of(x) in (Role.SIDE, Role.TRUTH))}
        items = {str(self.name_of(self.media / item)): item for item in self.maps}
        sets = scan_folder(self.root, only=only).recognition.sets
        # `train/Edge` and `test/Edge` are paired together, since both may have a file of one name.
        by_name = grouped((PurePosixPath(x.place).name, x) for x in sets if x.role is Role.SIDE)
        for place, alike in by_name.items():
            files = {_without(x, place): self.root / x for each in alike for x in each.files}
            for name, found in pair(list(items), list(files)).items():
                self.maps[items[name]].append((MapKind.beside_masks(place), files[found[0]]))

    def _sort_remaining_files(self) -> None:
        known = {path for maps in self.maps.values() for _, path in maps}
        known.update(map(self.original.dataset.path_of, self.original.dataset.items))
        for path in sorted(set(self.root.rglob("*")) - known):
            name = self.name_of(path)
            is_ours = STORE_FOLDER in name.parts or str(name).startswith(_OF_AN_EXPORT)
            if path.is_file() and not (is_ours or any(map(is_clutter, name.parts))):
                is_document = path.suffix.lower() in _DOCUMENTS and not format_of(path)
                (self.documents if is_document else self.others).append(path)


class NewVersion:
    """Writes each image's files where the original has them, and reads changed masks back."""

    def __init__(self, files: OriginalFiles, folder: Path, *, strip_location: bool) -> None:
        self._files, self._folder, self._strip_location = files, folder, strip_location
        self._attributes: dict[str, dict[str, str]] = {}
        self._value_of = cache(self._find_value)
        self._outdated: list[str] = []
        self.changed_pixels: Counter[str] = Counter()

    def add(self, item: str, picture: Path | None, annotation: Annotation, frame: Box) -> str:
        """Returns the picture's path in the new version."""
        files, instances = self._files, annotation.instances
        before = published_instances(files.original, item)
        changes = find_changes(before or (), instances)
        if not (maps := files.maps_of(item)):
            text = tr("{item}: the original has no masks for its folder. Choose another format.")
            raise SkyloupeError(text.format(item=item))
        is_same = before is not None and not changes
        # All are made before any is written, so that an image that fails leaves no file.
        made = {
            path: self._repainted(
                kind, path if before is not None else None, changes, instances, frame
            )
            for kind, path in maps
            if not is_same and kind not in (MapKind.DEPTH, MapKind.OTHER)
        }
        for kind, path in maps:
            if path in made:
                write_output(self._target(path), made[path].encode(path.suffix))
            elif (is_same or kind is MapKind.DEPTH) and path.is_file():
                is_stripped = self._strip_location and kind is MapKind.OTHER  # it may be a photo
                copy_picture(path, self._target(path), strip_location=is_stripped)
            else:
                self._outdated.append(str(files.name_of(path)))
        if picture:
            copy_picture(picture, self._target(picture), strip_location=self._strip_location)
        wanted = union(each.mask for each in instances)
        written = wanted if is_same else mask_png.read(self._target(maps[0][1])).mask
        self.changed_pixels[item] = (written ^ wanted).area
        name = str(files.name_of(files.media / item))
        self._attributes[name] = dict(annotation.attributes)
        return name

    def finish(self) -> Iterator[str]:
        """Writes the files that are about the whole dataset, and yields what was left out."""
        files = self._files
        attributes.write(self._folder, self._attributes)
        stems = {fold(stem_of(item)) for item in files.maps}
        gone = stems - {fold(stem_of(name)) for name in self._attributes}
        for path in files.documents:
            if gone and path.suffix.lower() == ".txt":
                write_output(self._target(path), _without_lines_on(gone, stems, path.read_bytes()))
            else:
                self._target(path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, self._target(path))
        if self._outdated:
            text = tr("{files}: left out, since they cannot be made for a corrected mask.")
            yield text.format(files=first_and_more(self._outdated))
        if files.others:
            text = tr("{files}: in the original, but not copied, since they may hold old labels.")
            yield text.format(files=first_and_more([str(files.name_of(x)) for x in files.others]))

    def _target(self, path: Path) -> Path:
        return self._folder / self._files.name_of(path)

    def _repainted(
        self,
        kind: MapKind,
        path: Path | None,
        changes: Sequence[MaskChange],
        instances: Sequence[Instance],
        frame: Box,
    ) -> LabelImage:
        if not (path and (image := LabelImage.read(path)).frame == frame):
            like = next((LabelImage.read(x) for x, _ in self._examples(kind)), GREY)
            image, changes = like.blank(frame), find_changes((), instances)
        if kind is MapKind.EDGES:
            image.repaint_edges(changes, instances)
        elif kind is MapKind.INSTANCES:
            image.repaint(changes, instances, lambda _: image.unused_value())
        else:
            image.repaint(changes, instances, lambda new: self._value_of(kind, new.class_name))
        return image

    def _examples(self, kind: MapKind) -> Iterator[tuple[Path, Sequence[Instance]]]:
        """The original's files of one kind, each with the masks of its image."""
        for item, maps in self._files.maps.items():
            instances = published_instances(self._files.original, item)
            if instances is not None and (path := dict(maps).get(kind)):
                yield path, instances

    def _find_value(self, kind: MapKind, class_name: str) -> Value:
        """The value that the original gives to a class in this kind of file."""
        is_binary = len(self._files.original.dataset.classes) < 2 or (
            kind is MapKind.MASK and self._files.has(MapKind.CLASSES)
        )
        for path, instances in self._examples(kind):
            for each in instances:
                if is_binary or each.class_name == class_name:
                    return LabelImage.read(path).value_in(each.mask)
        if is_binary:
            return WHITE
        text = tr("The original's masks have no value for {name}. Choose another format.")
        raise SkyloupeError(text.format(name=class_name))


def _without(file: str, folder: str) -> str:
    return "/".join(part for part in file.split("/") if part != folder)


def _without_lines_on(gone: set[str], stems: set[str], text: bytes) -> bytes:
    """A list of images without some of them, since a loader fails on a file that is missing.

    Other text stays whole, such as a licence whose sections are numbered like the images.
    """
    lines = [(line, _stems_in(line)) for line in text.splitlines(keepends=True)]
    listed = sum(not named.isdisjoint(stems) for _, named in lines)
    if 2 * listed <= sum(bool(line.strip()) for line, _ in lines):
        return text
    return b"".join(line for line, named in lines if named.isdisjoint(gone))


def _stems_in(line: bytes) -> set[str]:
    """The stems that a line may stand for. A label or a mask's path may follow the image."""
    name = fold(line.decode("utf-8-sig", "surrogateescape")).replace("\\", "/").strip()
    return {y for x in (name, *name.split()[:1]) for y in (x, stem_of(x))}
