"""A comparison as the paper's table, as sentences and as an HTML report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from skyloupe.core.grouping import grouped
from skyloupe.core.wording import counted
from skyloupe.features.mask_eval.columns import COLUMNS, DEFAULT_KEYS, columns_named, with_symbol
from skyloupe.features.mask_eval.presentation import describe_method
from skyloupe.features.mask_eval.tables import BLANK
from skyloupe.features.training.comparison.config import BATCH_SIZE
from skyloupe.features.training.comparison.results import NetworkComparison
from skyloupe.features.training.segmenter.examples import TrainingSource
from skyloupe.formats.tables import Column, Table
from skyloupe.inference.segmenters.messages import NETWORKS, PAPERS
from skyloupe.metrics.masks import DEFAULT_TOLERANCE
from skyloupe.reports.html import Report, render
from skyloupe.reports.results import Figures

_NETWORK, _BACKBONE = Column("network", "Network"), Column("backbone", "Backbone")
_SIDE = Column("side", "Input", ",", hint="The side of the square that an image is resized to")
_COUNTS = Column("parameters", "Parameters", ","), Column("multiply_adds", "Multiply-adds", ",")
_COSTS = (
    Column("millions", "Params (M)", ".2f", hint="Millions of parameters, frozen ones too"),
    Column("billions", "MACs (G)", ".2f", hint="Billions of multiply-adds for one image"),
)
_SPREAD = "Standard deviation over the seeds"
_VARIANTS = {"base": "", "light": "-Light", "rgam": "-RGAM"}


def network_table(result: NetworkComparison, columns: Sequence[Column] = ()) -> Table:
    """A row for each network, and one for a blank map."""
    rows = [_row(name, result.of_network(name)) for name in result.config.networks]

    def with_spreads(measures: Sequence[Column]) -> Iterator[Column]:
        for column in measures:
            mean = replace(with_symbol(column), style=column.style.replace(",", ",.1f"))
            yield mean
            if result.config.seeds > 1:
                yield Column(f"{column.key}_sd", "±", mean.style, hint=_SPREAD)

    first = _NETWORK, _BACKBONE, _SIDE, Column("seeds", "Seeds", ","), *_COUNTS
    return Table(
        "Networks",
        [_NETWORK, *_COSTS, *with_spreads(columns or columns_named(DEFAULT_KEYS))],
        [*rows, {"network": BLANK, **result.blank}],
        len(rows),
        notes=[*_budget(result), *_exceptions(result)],
        csv_columns=[*first, *with_spreads(columns or COLUMNS)],
    )


def run_table(result: NetworkComparison) -> Table:
    steps = Column("kept_step", "Kept step", ",")
    first = _NETWORK, Column("seed", "Seed", "d"), _BACKBONE, _SIDE, steps, *_COUNTS
    return Table("Runs", [*first, *COLUMNS], result.items())


def remarks(result: NetworkComparison) -> list[str]:
    """What RGAM changes in each family, and which networks have learned nothing."""
    networks = {name: result.of_network(name) for name in result.config.networks}
    scored = {name: figures for name, figures in networks.items() if figures["s"] is not None}
    lines = []
    for family, paper in PAPERS.items():
        if (rgam := scored.get(f"{family}-rgam")) and (light := scored.get(f"{family}-light")):
            change = f"{paper.title}: RGAM changes S by {rgam['s'] - light['s']:+.3f} from Light."
            spreads = [x["s_sd"] for x in (rgam, light) if x["s_sd"] is not None]
            noise = f" The spread over seeds is up to {max(spreads):.3f}." if spreads else ""
            lines.append(change + noise)
    if poor := [_title(name) for name, x in scored.items() if x["s"] <= result.blank["s"]]:
        lines.append(f"No better in S than a blank map: {', '.join(poor)}. Give more steps.")
    return lines


def html_report(
    result: NetworkComparison, data: TrainingSource, output: Path, columns: Sequence[Column]
) -> str:
    flags = [f"--columns={','.join(column.key for column in columns)}"] if columns else []
    flags += [f"--annotator={data.annotator}"] if data.annotator else []
    places: list[str | Path] = [data.path, "-o", output]
    places += ["--project", data.project] if data.project else []
    report = Report(
        title=f"Networks compared on {data.path.resolve().name}",
        findings=remarks(result),
        tables=[network_table(result, columns)],
        method=[*_training_method(result), *describe_method(DEFAULT_TOLERANCE)],
        details=run_table(result),
        arguments=["train", "comparison", *places, *result.config.arguments(), *flags],
    )
    return render(report, result)


def _title(network: str) -> str:
    kind = NETWORKS[network]
    paper = PAPERS.get(kind.family)
    return paper.title + _VARIANTS[kind.variant] if paper else network


def _row(network: str, figures: Figures) -> Figures:
    costs = zip(_COSTS, _COUNTS, (1e6, 1e9), strict=True)
    shown = {x.key: figures[y.key] / unit for x, y, unit in costs if figures[y.key]}
    return {"network": _title(network), **figures, **shown}


def _budget(result: NetworkComparison) -> list[str]:
    config = result.config
    budget = counted(config.steps, "step") if config.steps else "The authors' epochs"
    if batch_size := config.batch_size or (None if config.as_published else BATCH_SIZE):
        budget += f" with batches of {batch_size}"
    budget += f" at {config.side} px" if config.side else " at each network's own input size"
    budget += ", with the authors' optimisers" * config.as_published
    budget += ", from scratch" * config.from_scratch
    train, test = (counted(x, "image") for x in (result.train_images, result.blank["images"]))
    lines = [f"{budget}. Trained on {train}, and scored on {test}."]
    if config.seeds > 1:
        lines.append(f"Scores are means of {config.seeds} seeds. ± is their standard deviation.")
    return lines


def _exceptions(result: NetworkComparison) -> Iterator[str]:
    """Lines on the networks that have another backbone, or fewer seeds, than they should."""
    networks = {name: result.of_network(name) for name in result.config.networks}
    swaps = (
        ((figures["backbone"], NETWORKS[name].backbone), _title(name))
        for name, figures in networks.items()
        if figures["backbone"] not in (None, NETWORKS[name].backbone)
    )
    for (used, usual), titles in grouped(swaps).items():
        yield f"{', '.join(titles)}: {used} in place of {usual}."
    for name, figures in networks.items():
        if failed := result.config.seeds - figures["seeds"]:
            yield f"{_title(name)}: {counted(failed, 'run')} failed."


def _training_method(result: NetworkComparison) -> list[str]:
    optimiser = (
        "Each network of the paper has its authors' loss, optimiser, rate and schedule."
        if result.config.as_published
        else "Each network of the paper has its authors' loss, and all have the same optimiser, "
        "rates and schedule."
    )
    kept = (
        f"The weights with the best IoU on val ({counted(result.val_images, 'image')}, of which a "
        "short run scores a sample) are kept."
        if result.val_images
        else "There is no val part, so the last weights are kept."
    )
    return [
        f"Whole images are resized to a square. {optimiser} {kept}",
        "Multiply-adds are those of the convolutions and matrix products, for one image.",
    ]
