"""The part of a truth that is scored: all of it, or one split, flight or dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined_by_and, shortened
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rows import Row, match_rows
from skyloupe.features.comparison.video_layer import VideoLayer
from skyloupe.formats.layouts.known import optional_part
from skyloupe.formats.layouts.scan import scan_folder
from skyloupe.formats.layouts.split_lists import listed_splits
from skyloupe.formats.splits import split_named, split_of
from skyloupe.media.folders import fold
from skyloupe.media.frame_origin import read_origin
from skyloupe.project.dataset import with_default_split
from skyloupe.project.flights import Flight, group_flights
from skyloupe.project.project import Project


@dataclass(frozen=True, slots=True)
class Subset:
    """With no name, it is the whole truth."""

    split: str | None = None
    flight: str | None = None
    dataset: str | None = None

    def select(self, rows: list[Row], truth: Layer) -> list[Row]:
        rows = [row for row in rows if truth in row.entries]
        chosen = set(rows)
        if self.split:
            text = tr("{truth}: has no split called {name}. Its splits: {names}.")
            name = split_named(self.split) or self.split
            chosen &= _named(name, rows_by_split(rows, truth), text, truth)
        if self.flight:
            text = tr("{truth}: has no flight called {name}. Its flights: {names}.")
            chosen &= _named(self.flight, rows_by_flight(rows, truth), text, truth)
        if self.dataset:
            text = tr("{truth}: has no dataset called {name}. Its datasets: {names}.")
            chosen &= _named(self.dataset, rows_by_dataset(rows), text, truth)
        if not chosen:
            text = tr("{truth}: has no image that is in {names} at once.")
            names = joined_by_and(filter(None, asdict(self).values()))
            raise SkyloupeError(text.format(truth=truth.source, names=names))
        return [row for row in rows if row in chosen]

    def arguments(self) -> list[str]:
        """The command's options that choose it."""
        return [f"--{option}={name}" for option, name in asdict(self).items() if name]


WHOLE = Subset()


def count_subsets(truth: Layer, project: Project | None) -> dict[Subset, int]:
    """The number of images in the whole truth, and in each part of it that is less."""
    rows = match_rows([truth], project)
    datasets = rows_by_dataset(rows)
    parts = {Subset(dataset=x): y for x, y in datasets.items()}
    parts |= {Subset(split=x): y for x, y in rows_by_split(rows, truth).items()}
    listed = set(map(frozenset, datasets.values()))  # numbered photos look like a flight
    flights = rows_by_flight(rows, truth).items()
    parts |= {Subset(flight=x): y for x, y in flights if frozenset(y) not in listed}
    return {WHOLE: len(rows)} | {x: len(y) for x, y in parts.items() if len(y) < len(rows)}


def rows_by_dataset(rows: list[Row]) -> dict[str, list[Row]]:
    return grouped((row.dataset, row) for row in rows if row.dataset)


def rows_by_split(rows: list[Row], truth: Layer) -> dict[str, list[Row]]:
    splits = with_default_split(splits_of_rows(rows, truth))
    return grouped((split, row) for row, split in splits.items())


def rows_by_flight(rows: list[Row], truth: Layer) -> dict[str, list[Row]]:
    """The rows of each flight, by the title that Annotate gives it."""
    return {flight.title: members for flight, members in flights_of_rows(rows, truth).items()}


def flights_of_rows(rows: list[Row], truth: Layer) -> dict[Flight, list[Row]]:
    """The rows of each flight, in the order of its frames. A video is a flight."""
    if isinstance(truth, VideoLayer):
        videos = grouped((truth.places[row.name][0].name, row) for row in rows)
        return {Flight(f"origin:{x}", x, tuple(z.name for z in y)): y for x, y in videos.items()}
    names = _picture_names(rows, truth)
    by_name = {names.get(row, row.name): row for row in rows}
    flights = group_flights(
        (name, row.attributes, read_origin(row.picture) if row.picture else None)
        for name, row in by_name.items()
    )
    return {x: [by_name[name] for name in x.items] for x in flights if x.is_flight}


def splits_of_rows(rows: list[Row], truth: Layer) -> dict[Row, str | None]:
    """Each row's split: by its attribute, the dataset's lists, or its own or its picture's path."""
    names, listed = _picture_names(rows, truth), {}
    if truth.pictures:
        media = truth.pictures.resolve()
        files = (media / name for name in scan_folder(media).labels)
        listed = listed_splits(media, list(names.values()), files)

    def split_of_row(row: Row) -> str | None:
        if part := optional_part(row.name):
            return part
        name = names.get(row, row.name)
        by_path = split_of(name, {}) or split_of(row.name, {})
        return split_of("", row.attributes) or listed.get(name) or by_path

    return {row: split_of_row(row) for row in rows}


def _picture_names(rows: Sequence[Row], truth: Layer) -> dict[Row, str]:
    """The path of each row's picture within the truth's folder of pictures."""
    if not truth.pictures:
        return {}
    media = truth.pictures.resolve()
    inside = (x for x in rows if x.picture and x.picture.is_relative_to(media))
    return {x: x.picture.relative_to(media).as_posix() for x in inside if x.picture}


def _named(name: str, groups: Mapping[str, list[Row]], refusal: str, truth: Layer) -> set[Row]:
    if rows := groups.get(name) or [x for y in groups if fold(y) == fold(name) for x in groups[y]]:
        return set(rows)
    names = shortened(", ".join(groups), 200) or tr("none")
    raise SkyloupeError(refusal.format(truth=truth.source, name=name, names=names))
