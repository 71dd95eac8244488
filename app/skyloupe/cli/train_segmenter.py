from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

from skyloupe.cli.options import Annotator, Device, Json, ProjectFolder, Scale, WholeImage
from skyloupe.cli.training import (
    BatchSize,
    Minutes,
    Output,
    Seed,
    StartAgain,
    Steps,
    print_run,
    training_run,
)
from skyloupe.core.wording import counted
from skyloupe.features.training.segmenter.config import SegmenterTrainConfig
from skyloupe.features.training.segmenter.examples import TrainingSource
from skyloupe.inference.segmenters.messages import DEFAULT_NETWORK, NETWORKS

if TYPE_CHECKING:
    from skyloupe.features.training.segmenter.training import TrainedSegmenter


def segmenter(
    data: Annotated[Path, Argument(help="A project, or a dataset in any format.")],
    output: Output,
    minutes: Minutes = None,
    steps: Steps = None,
    network: Annotated[str, Option(metavar="NAME", help=", ".join(NETWORKS))] = DEFAULT_NETWORK,
    backbone: Annotated[
        str | None, Option(metavar="NAME", help="A timm model, in place of the network's own.")
    ] = None,
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="An earlier result, to go on training.")
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="With no pretrained backbone, and so no download.")
    ] = False,
    scale: Scale = None,
    whole_image: WholeImage = False,
    batch_size: BatchSize = None,
    seed: Seed = 0,
    project: ProjectFolder = None,
    annotator: Annotator = None,
    by_split: Annotated[
        bool, Option(help="Learn from train, choose on val, and never open test.")
    ] = True,
    device: Device = None,
    force: StartAgain = False,
    json: Json = False,
) -> None:
    """Train a network to find people, on your masks. Run it again to go on where it stopped."""
    start = str(weights.expanduser().absolute()) if weights else None
    with training_run("images", "IoU {:.3f}") as (ranks, reporter):
        from skyloupe.features.training.segmenter.training import train_segmenter  # it loads torch

        config = SegmenterTrainConfig(
            network.lower(),
            backbone,
            start,
            from_scratch,
            scale,
            whole_image,
            minutes,
            steps,
            batch_size,
            seed,
        )
        source = TrainingSource(data, project, annotator, by_split)
        trained = train_segmenter(
            source, output, config, reporter, device=device, force=force, ranks=ranks
        )
    if json:
        print_run(asdict(trained), "iou")
    else:
        echo(_describe(trained, output))


def _describe(trained: "TrainedSegmenter", output: Path) -> str:
    viewing = f"at scale {trained.scale:g}" if trained.scale else "resized whole"
    lines = [
        f"Weights in {output}, after {counted(trained.steps, 'step')} on "
        f"{counted(len(trained.trained_on), 'image')} {viewing}."
    ]
    if trained.scores:
        lines.append(
            f"Those of step {trained.kept_step:,} were kept: "
            f"IoU {trained.scores[trained.kept_step]:.3f} on the held-out images."
        )
    return "\n".join(lines)
