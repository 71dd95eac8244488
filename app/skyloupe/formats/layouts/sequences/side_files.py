"""What benchmarks keep beside a sequence's boxes: absence, attributes, classes and its length."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import read_text
from skyloupe.core.track import Track
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined_by_or
from skyloupe.formats import mot_tracks
from skyloupe.formats.annotations import class_list, visdrone
from skyloupe.formats.documents import parse_json
from skyloupe.formats.layouts.sequences import benchmarks, vtuav
from skyloupe.formats.layouts.sequences.listing import Listing
from skyloupe.formats.layouts.sequences.recording import FoundSequence, folder_above, name_of
from skyloupe.formats.track_files import MAX_BYTES, TrackLabels
from skyloupe.formats.video_tracks import MAX_FRAMES
from skyloupe.media.folders import fold

_LENGTH = re.compile(r"^\s*seqLength\s*=\s*(\d{1,9})", re.IGNORECASE | re.MULTILINE)


class SideFiles:
    """Reads those of many sequences, and each shared one once."""

    def __init__(self) -> None:
        self.read: list[Path] = []
        self._listing = cache(_listing)
        self._attribute_names = cache(self._read_attribute_names)

    def with_absence(self, labels: TrackLabels, path: Path) -> TrackLabels:
        """The labels, less the boxes of the frames that a file beside them marks as absent."""
        track = labels.track
        for file, zero_is_absent in self._absence_files(path) if len(track) > 1 else ():
            if len(numbers := self._numbers(file)) != len(track):
                text = tr("{file}: {count:,} numbers, but {labels} has {frames:,} frames")
                raise SkyloupeError(
                    text.format(file=file, count=len(numbers), labels=path.name, frames=len(track))
                )
            present = track.present & ((np.array(numbers) == 0) != zero_is_absent)
            track = Track(track.boxes * present[:, None], present, track.gaps)
        return replace(labels, track=track)

    def attributes(self, found: FoundSequence, labels: Path | None) -> frozenset[str]:
        place = folder_above(found.place).resolve() / name_of(found.place)
        split, name = place.parent, place.name
        files = [(split / "att", name), (split.parent / "annos" / split.name / "att", name)]
        if labels:
            beside = folder_above(labels.parent) / "attributes"
            files += [(labels.parent / "att", labels.stem), (beside, f"{labels.stem}_attr")]
        for folder, stem in files:
            if flags := self._file(folder, f"{stem}.txt"):
                return _named_flags(self._numbers(flags), flags, found.layout)
        listing = split.parent / "label_new" / f"{split.name}.json"
        return self._attribute_names(listing).get(name, frozenset())

    def _absence_files(self, labels: Path) -> Iterator[tuple[Path, bool]]:
        if file := self._file(labels.parent / benchmarks.ABSENCE_FOLDER, f"{labels.stem}.txt"):
            yield file, False
        here = self._listing(labels.parent)
        if not here:
            return
        stem = fold(labels.stem)
        is_folders = benchmarks.FOLDER_LABELS.fullmatch(stem) or _is_alone(here)
        for name, zero_is_absent in benchmarks.ABSENCE_FILES.items():
            for each in (f"{stem}_{name}", name) if is_folders else (f"{stem}_{name}",):
                yield from ((file, zero_is_absent) for file in here.files.get(each, ()))

    def _file(self, folder: Path, name: str) -> Path | None:
        """Both names may be in any letter case."""
        above = self._listing(folder.parent)
        for each in above.subfolders.get(fold(folder.name), ()) if above else ():
            if (listing := self._listing(each)) and (files := listing.files.get(fold(name))):
                return files[0]
        return None

    def _numbers(self, path: Path) -> list[float]:
        self.read.append(path)
        cells = re.findall(r"[^\s,;|\"'\[\]]+", read_text(path, MAX_BYTES))
        if wrong := [cell for cell in cells if not re.fullmatch(r"\d+(\.0*(e\+00)?)?", cell)]:
            text = tr("{path}: {text!r} is not a flag of 0 or 1")
            raise SkyloupeError(text.format(path=path, text=wrong[0][:40]))
        return [float(cell) for cell in cells]

    def _read_attribute_names(self, path: Path) -> dict[str, frozenset[str]]:
        """Anti-UAV300's `label_new` file, which lists the attributes of each sequence."""
        if not path.is_file():
            return {}
        self.read.append(path)
        fields = parse_json(read_text(path, MAX_BYTES), path)
        if not (isinstance(fields, dict) and all(isinstance(x, list) for x in fields.values())):
            text = tr("{path}: expected a list of attributes for each sequence")
            raise SkyloupeError(text.format(path=path))
        return {sequence: frozenset(map(str, names)) for sequence, names in fields.items()}


def as_layout_means(
    labels: TrackLabels, path: Path, layout: str, media: Path | None
) -> TrackLabels:
    """GTOT's boxes are corners and VTUAV's skip frames, which nothing in their files says."""
    track = labels.track
    if layout == benchmarks.GTOT and fold(path.name) not in benchmarks.SHARED_LABELS:
        boxes = np.hstack([track.boxes[:, :2], track.boxes[:, 2:] - track.boxes[:, :2]])
        if (boxes[:, 2:] >= 0).all():  # or somebody has converted them
            track = replace(track, boxes=boxes)
    elif layout == benchmarks.VTUAV and media and media.is_dir():
        track = vtuav.spread(track, path, media)
    return replace(labels, track=track)


def stated_length(labels: Path) -> int:
    """The number of frames in MOTChallenge's `seqinfo.ini`, or 0."""
    info = folder_above(labels.parent) / mot_tracks.INFO
    if not (fold(name_of(labels.parent)) == "gt" and info.is_file()):
        return 0
    found = _LENGTH.search(read_text(info, MAX_BYTES))
    if (length := int(found[1]) if found else 0) > MAX_FRAMES:
        text = tr("{path}: more than the limit of {limit:,} frames")
        raise SkyloupeError(text.format(path=info, limit=MAX_FRAMES))
    return length


def class_names(labels: Path, layout: str) -> dict[str, str]:
    """The name of each class's number in MOTChallenge's rows."""
    names = list(visdrone.CLASSES.values()) if layout == benchmarks.VISDRONE else []
    listed = labels.with_name(Path(mot_tracks.CLASS_LIST).name)
    if listed != labels and listed.is_file():
        names = class_list.read(listed)
    return {str(number): name for number, name in enumerate(names, start=1)}


def _listing(folder: Path) -> Listing | None:
    try:
        return Listing(folder)
    except SkyloupeError:
        return None


def _is_alone(here: Listing) -> bool:
    """Whether the files beside a label file can only be about it."""
    return (
        not here.files.keys().isdisjoint(benchmarks.ABSENCE_FILES) and len(here.label_files()) < 2
    )


def _named_flags(numbers: list[float], path: Path, layout: str) -> frozenset[str]:
    """The number of flags tells the benchmark, and failing that the layout or the names do."""
    fitting = [
        order
        for order in benchmarks.FLAG_ORDERS
        if len(order.names) == len(numbers)
        and all(y <= 1 for x, y in zip(order.names, numbers, strict=True) if x.isalpha())
    ]
    signs = fold("/".join([layout, *path.absolute().parts[-5:]]))
    orders = fitting if len(fitting) == 1 else [x for x in fitting if re.search(x.sign, signs)]
    if not orders:
        either = joined_by_or(x.layout for x in fitting)
        text = tr("{path}: expected a known benchmark's flags of 0 or 1, such as Anti-UAV410's ten")
        if fitting:
            text = tr(
                "{path}: these flags may be {benchmarks}'s. Put the benchmark's name in the "
                "folder's"
            )
        raise SkyloupeError(text.format(path=path, benchmarks=either))
    return frozenset(x for x, y in zip(orders[0].names, numbers, strict=True) if y and x.isalpha())
