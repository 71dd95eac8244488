"""What became of a video's frames: in figures, as a table and as a contact sheet."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import get_args

from skyloupe.features.datasets.frames.extraction import ExtractedFrame, Outcome
from skyloupe.formats.tables import Column, Table
from skyloupe.reports.html import fill_template
from skyloupe.reports.paths import ShortPaths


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


def in_words(results: Sequence[ExtractedFrame]) -> str:
    return (
        "{written:,} written, {kept:,} already there, {skipped:,} left out, {failed:,} failed. "
        "Flagged: {blurred:,} blurred, {duplicates:,} nearly the same as an earlier frame."
    ).format(**summary_of(results))


def table_of(results: Sequence[ExtractedFrame]) -> Table:
    rows = [each.as_row() for each in results]
    return Table("Frames", [Column(key, key) for key in rows[0]], rows)


def contact_sheet(results: Sequence[ExtractedFrame], source: Path) -> str:
    """`source` is the video or the folder of videos, which a failure's message may name."""
    videos, paths = groupby(results, lambda each: each.video), ShortPaths([source])
    return fill_template("frames.html", paths, summary=in_words(results), videos=videos)
