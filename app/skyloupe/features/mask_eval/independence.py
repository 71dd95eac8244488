"""Which scored images are independent samples. The frames of one flight are not."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path, PurePosixPath
from statistics import median

import scipy

from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress, on_every_core
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rows import Row
from skyloupe.features.comparison.subsets import flights_of_rows
from skyloupe.features.mask_eval.images import ScoredImage
from skyloupe.formats.layouts.vocabulary import content_folders
from skyloupe.metrics.paired import FEWEST_GROUPS
from skyloupe.project.image_hashes import state_of
from skyloupe.project.shots import Shot, find_links, in_order
from skyloupe.reports.versus import Unit

PARTS = 10  # into which a single flight is cut, so that there is something to draw
SIZE_STEP = 1.4  # a target's area changes by less from frame to frame, and by more between photos

_REMEMBERED = 16  # sets of pictures, since each new choice of A and B asks about the same ones
_views: dict[Hashable, list[list[str]]] = {}


def sample_groups(
    images: Sequence[ScoredImage], truth: Layer, on_progress: OnProgress | None = None
) -> tuple[dict[Row, Hashable], Unit]:
    """The group of each image, which a bootstrap draws whole, and what these groups are."""
    shares = {image.row: image.share for image in images}
    flights = [
        rows
        for flight, rows in flights_of_rows(list(shares), truth).items()
        if not (flight.is_guessed and _are_photos(rows, shares))
    ]
    placed = {row for rows in flights for row in rows}
    flights += _related_by_pixels([row for row in shares if row not in placed], on_progress)
    if len(flights) == 1 and len(rows := flights[0]) == len(images):
        return {row: place * PARTS // len(rows) for place, row in enumerate(rows)}, Unit.ONE_FLIGHT
    groups: dict[Row, Hashable] = {row: row for row in shares}
    groups |= {row: rows[0] for rows in flights for row in rows}
    return groups, Unit.FLIGHTS if len(set(groups.values())) < len(images) else Unit.IMAGES


def _related_by_pixels(rows: Sequence[Row], on_progress: OnProgress | None) -> list[list[Row]]:
    """The groups of images that overlap or are copies, found as they are for a split."""
    pictures = {row.name: row.picture for row in rows if row.picture}
    key = tuple((name, path, state_of(path)) for name, path in pictures.items())
    if (views := _views.get(key)) is None:
        views = _find_views(pictures, on_progress)
        if len(_views) >= _REMEMBERED:
            _views.clear()
        _views[key] = views
    by_name = {row.name: row for row in rows}
    return [[by_name[name] for name in view] for view in views if len(view) > 1]


def _find_views(pictures: Mapping[str, Path], on_progress: OnProgress | None) -> list[list[str]]:
    def read(name: str) -> Shot:
        return Shot.read(name, pictures[name], {}, by_name=False)

    def report_start(_done: int, total: int) -> None:
        if on_progress:  # headers are a small part of the work, but it can be cancelled there too
            on_progress(0, total)

    shots = in_order(on_every_core(read, list(pictures), report_start))
    joined = scipy.cluster.hierarchy.DisjointSet(pictures)
    for first, second in find_links(shots, on_progress).pairs:
        joined.merge(first, second)
    return list(grouped((joined[shot.name], shot.name) for shot in shots).values())


def _are_photos(series: Sequence[Row], shares: Mapping[Row, float | None]) -> bool:
    """Whether numbered files are separate photos, as `animal-1` to `animal-76` of a dataset are."""
    first = series[0]
    folders = set(content_folders(first.name))
    if PurePosixPath(first.name).stem.isdigit() and folders <= {first.dataset}:
        return True  # a dataset's own folder names no flight
    steps = [max(a, b) / min(a, b) for a, b in pairwise(filter(None, map(shares.get, series)))]
    # A short series says too little, and it costs little to draw it whole.
    is_long = len(steps) >= FEWEST_GROUPS and len(series) * FEWEST_GROUPS > len(shares)
    return is_long and median(steps) > SIZE_STEP
