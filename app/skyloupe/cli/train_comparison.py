"""`skyloupe train comparison`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skyloupe.cli.options import Annotator, Device, Json, ProjectFolder
from skyloupe.cli.output import progress_bars, resumable
from skyloupe.cli.results import Columns, Csv, Html, OutputOptions, TableFile
from skyloupe.cli.training import AsPublished, BatchSize, FromScratch, Side, TrainingProgress
from skyloupe.features.mask_eval.columns import columns_named
from skyloupe.features.training.comparison import presentation
from skyloupe.features.training.comparison.config import (
    DEFAULT_SEEDS,
    ComparisonConfig,
    networks_named,
    parse_backbones,
)
from skyloupe.features.training.segmenter.examples import TrainingSource


class _Progress(TrainingProgress):
    def starting(self, task: str, done: int, total: int) -> None:
        self.restart()
        self.notice(f"[{done + 1}/{total}] {task}")


def comparison(
    data: Annotated[Path, Argument(help="A dataset or a project with a train and a test part.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="For the weights.")],
    networks: Annotated[
        list[str] | None,
        Option(metavar="NAME,NAME", help="Networks or families. By default, the paper's 13."),
    ] = None,
    seeds: Annotated[int, Option(metavar="N", help="The runs of each network.")] = DEFAULT_SEEDS,
    steps: Annotated[int | None, Option(metavar="N", help="The budget of each run.")] = None,
    as_published: AsPublished = False,
    backbone: Annotated[
        list[str] | None,
        Option(metavar="NETWORK=NAME", help="In place of that network's own. Can be repeated."),
    ] = None,
    side: Side = None,
    batch_size: BatchSize = None,
    from_scratch: FromScratch = False,
    project: ProjectFolder = None,
    annotator: Annotator = None,
    device: Device = None,
    columns: Columns = None,
    json: Json = False,
    csv: Csv = None,
    report: Html = None,
    table: TableFile = None,
    force: Annotated[
        bool, Option("--force", help="Replace tables, and runs that had other data or options.")
    ] = False,
) -> None:
    """Train networks alike, and give the CPD-UAV paper's table. Run it again to go on."""
    outputs = OutputOptions(json, csv, report, force, [data, project], table)
    measures, source = columns_named(columns), TrainingSource(data, project, annotator)
    config = ComparisonConfig(
        networks=networks_named(networks),
        seeds=seeds,
        steps=steps,
        as_published=as_published,
        backbones=parse_backbones(backbone),
        side=side,
        batch_size=batch_size,
        from_scratch=from_scratch,
    )
    with resumable(), progress_bars("Training (%)") as bars:
        from skyloupe.features.training.comparison.running import compare_networks  # loads torch

        progress = _Progress(bars, "images", "IoU", 3)
        result = compare_networks(source, output, config, progress, device=device, force=force)
    outputs.deliver(
        result,
        [presentation.network_table(result, measures)],
        presentation.remarks(result),
        lambda: presentation.run_table(result),
        lambda: presentation.html_report(result, source, output, measures),
    )
