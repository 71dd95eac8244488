"""The results of extracting frames, as figures, a table and a contact sheet."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import get_args

from skyloupe.features.datasets.frames.extraction import ExtractedFrame, Outcome
from skyloupe.formats.tables import Column, Table
from skyloupe.reports.batches import plain_json
from skyloupe.reports.html import fill_template
from skyloupe.reports.paths import ShortPaths
from skyloupe.reports.results import Figures


def summary_of(results: Sequence[ExtractedFrame]) -> dict[str, int]:
    outcomes = Counter(each.outcome for each in results)
    flags = Counter(each.sample.flag for each in results if each.sample)
    return {
        "videos": len({each.video for each in results}),
        "sampled": flags.total(),
        **{outcome: outcomes[outcome] for outcome in get_args(Outcome)},
        "blurred": flags["blurred"],
        "duplicates": flags["duplicate"],
    }


def frames_json(results: Sequence[ExtractedFrame], notices: list[str]) -> Figures:
    summary = {**summary_of(results), **({"notices": notices} if notices else {})}
    return plain_json(summary, table_of(results).rows)


def describe_results(results: Sequence[ExtractedFrame]) -> str:
    return (
        "{written:,} written, {kept:,} already there, {skipped:,} left out, {failed:,} failed. "
        "Flagged: {blurred:,} blurred, {duplicates:,} nearly the same as an earlier frame."
    ).format(**summary_of(results))


def table_of(results: Sequence[ExtractedFrame]) -> Table:
    rows = [each.as_row() for each in results]
    return Table("Frames", [Column(key, key) for key in rows[0]], rows)


def contact_sheet(results: Sequence[ExtractedFrame], source: Path) -> str:
    """An HTML page of the frames. Paths in its messages are shortened around `source`."""
    videos, paths = groupby(results, lambda each: each.video), ShortPaths([source])
    return fill_template("frames.html", paths, summary=describe_results(results), videos=videos)
