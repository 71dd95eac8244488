from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skyloupe.cli.options import Device, Force, Json, Scale, Weights, WholeImage
from skyloupe.cli.output import progress_bars, report_batch, resumable
from skyloupe.workflows.predicting.batch import plan_maps, write_maps
from skyloupe.workflows.predicting.tiles import check_viewing, overruled


def predict(
    images: Annotated[Path, Argument(help="An image, or a folder of them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where maps go.")],
    weights: Weights = None,
    scale: Scale = None,
    whole_image: WholeImage = False,
    device: Device = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a map of where people probably are, for each image. Run it again to go on."""
    check_viewing(scale, whole_image)
    targets, results = plan_maps(images, output), []
    from skyloupe.inference.predictors.engine import load_predictor  # it loads torch

    predictor = load_predictor(weights, device)
    viewing = overruled(predictor.info.viewing, scale, whole_image)
    with resumable(), progress_bars("Predicting") as bars:
        for result in write_maps(targets, predictor, viewing, force=force):
            results.append(result)
            bars.advance(len(results), len(targets))
    report_batch("Maps", output, results, json=json)
