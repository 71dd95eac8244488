"""Which scored images are independent samples. The frames of one flight are not."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from pathlib import PurePosixPath
from statistics import median

from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rows import Row
from skyloupe.features.comparison.subsets import flights_of_rows
from skyloupe.features.mask_eval.images import ScoredImage
from skyloupe.formats.layouts.vocabulary import content_folders
from skyloupe.metrics.paired import FEWEST_GROUPS
from skyloupe.reports.versus import Unit

PARTS = 10  # into which a single flight is cut, so that there is something to draw
SIZE_STEP = 1.4  # a target's area changes by less from frame to frame, and by more between photos


def sample_groups(images: Sequence[ScoredImage], truth: Layer) -> tuple[dict[Row, Hashable], Unit]:
    """The group of each image, which a bootstrap draws whole, and what these groups are."""
    shares = {image.row: image.share for image in images}
    flights = [
        rows
        for flight, rows in flights_of_rows(list(shares), truth).items()
        if not (flight.is_guessed and _are_photos(rows, shares))
    ]
    if len(flights) == 1 and len(rows := flights[0]) == len(images):
        return {row: place * PARTS // len(rows) for place, row in enumerate(rows)}, Unit.ONE_FLIGHT
    groups: dict[Row, Hashable] = {row: row for row in shares}
    groups |= {row: rows[0] for rows in flights for row in rows}
    return groups, Unit.FLIGHTS if len(set(groups.values())) < len(images) else Unit.IMAGES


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
