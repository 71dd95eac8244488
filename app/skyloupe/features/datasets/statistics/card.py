"""The dataset card, in Markdown. It is published, so it names no annotator, flight or path."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import median

from skyloupe.core.annotation import Source
from skyloupe.core.translation import in_english
from skyloupe.core.wording import counted
from skyloupe.features.datasets.statistics import presentation
from skyloupe.features.datasets.statistics.statistics import Statistics
from skyloupe.features.datasets.survey import NOT_SET
from skyloupe.formats.tables import Column, Table, as_markdown, to_markdown

CARD = "dataset-card"

Sections = Mapping[str, Sequence[str]]  # the sentences of each, by its title

_SIZES = 5  # the most common image sizes, which are listed
_SOURCES = {
    Source.SAM: "From SAM, prompted by an annotator",
    Source.PROPOSAL: "Proposed by a model or carried from another frame, and accepted",
    Source.BRUSH: "Painted with the brush",
    Source.POLYGON: "Drawn as a polygon",
    Source.IMPORT: "Imported from other files",
}


@in_english()
def card(result: Statistics, title: str | None = None, more: Sections | None = None) -> str:
    summary = result.summary()
    frames = Counter(f"{x.image.width} × {x.image.height}" for x in result.finished if x.image)
    sizes = ", ".join(f"{size} ({count:,})" for size, count in frames.most_common(_SIZES))
    if len(frames) > _SIZES:
        sizes += f", and {counted(len(frames) - _SIZES, 'other size')}"
    contents = [*presentation.describe_contents(summary), *_flights(result)]
    checks = ", ".join(f"{kind} ({count:,})" for kind, count in summary["checks"].items())
    quality = [
        *presentation.describe_quality(result),
        f"Flagged by the basic checks, such as for specks and sizes: {checks or 'nothing'}.",
    ]
    tables = [
        x for x in presentation.composition(result) if {y["name"] for y in x.rows} - {NOT_SET}
    ]
    sections = [
        ("Contents", _paragraphs([*contents, f"Image sizes: {sizes or 'none'}."])),
        ("Quality", _paragraphs(quality)),
        *((name, _paragraphs(lines)) for name, lines in (more or {}).items()),
        ("How the masks were made", _making(result)),
        *((table.title, to_markdown(table)) for table in tables),
        ("Method", _paragraphs(presentation.METHOD)),
    ]
    body = "\n".join(f"## {as_markdown(name)}\n\n{text}" for name, text in sections if text)
    return f"# {as_markdown(title or result.dataset.source.name)}\n\n{body}"


def _flights(result: Statistics) -> list[str]:
    lengths = sorted(
        Counter(result.flights[x] for x in result.finished if x in result.flights).values()
    )
    if not lengths:
        return ["Which flights the images come from is not recorded."] if result.finished else []
    spread = f"{lengths[0]:,} to {lengths[-1]:,} images each (median {median(lengths):,g})"
    each = (
        spread
        if lengths[0] < lengths[-1]
        else counted(lengths[0], "image") + " each" * (len(lengths) > 1)
    )
    others = len(result.finished) - sum(lengths)
    rest = f" No flight is recorded for {counted(others, 'image')}." if others else ""
    return [f"They come from {counted(len(lengths), 'flight')}, with {each}.{rest}"]


def _making(result: Statistics) -> str:
    if not (origins := [target.origin for _, target in result.targets]):
        return ""
    rows = [
        {"name": _SOURCES[source], "count": count, "share": count / len(origins)}
        for source, count in Counter(x.source for x in origins).most_common()
    ]
    columns = (
        Column("name", "First made"),
        Column("count", "Masks", ","),
        Column("share", "Share", ".1%"),
    )
    people = sum(bool(x["done"] or x["confirmed_empty"]) for x in result.annotators)
    if any(origin.source is Source.IMPORT for origin in origins):
        people = 0  # nobody knows how many people drew those
    # Any other model is named after a user's own file.
    models = sorted({x.model for x in origins if x.model and x.model.startswith("SAM ")})
    lines = [
        *(
            [f"The project has finished images by {counted(people, 'annotator')}."]
            if people
            else []
        ),
        *([f"Models: {', '.join(models)}."] if models else []),
        "A mask may have been edited after it was first made.",
    ]
    return f"{_paragraphs([' '.join(lines)])}\n{to_markdown(Table('', columns, rows))}"


def _paragraphs(lines: Sequence[str]) -> str:
    return "\n".join(f"{as_markdown(line)}\n" for line in lines)
