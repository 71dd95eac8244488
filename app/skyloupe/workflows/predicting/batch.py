"""`skyloupe predict`: a map for each image, going on from where it stopped."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.formats import mask_png
from skyloupe.inference.predictors.messages import Predictor, Viewing
from skyloupe.media.folders import output_stems, scan_folder
from skyloupe.media.picture import read_picture, sha256_of
from skyloupe.workflows.predicting.tiles import Mosaic
from skyloupe.workflows.references import References


@dataclass(frozen=True, slots=True)
class Predicted:
    """What became of one image. "kept" means that an earlier run made this very map."""

    image: Path
    map: Path
    outcome: Literal["written", "kept", "failed"]
    problem: str | None = None


def plan_maps(source: Path, output: Path) -> dict[Path, Path]:
    """Where each image's map goes. It never replaces an image, or a mask of the truth."""
    folder = source.parent if source.is_file() else source
    scan = scan_folder(folder)
    images = [source] if source.is_file() else [folder / name for name in scan.images]
    inner = output.resolve()
    if inner == folder.resolve():
        raise SkyloupeError(f"{output}: maps here would pass for images. Choose another folder.")
    if output.is_file():
        raise SkyloupeError(f"{output}: a file, where the folder of maps should go")
    images = [x for x in images if x == source or not _is_map(x)]  # an earlier run's are no images
    if not images:
        causes = scan.unreadable_folders or [f"{source}: no JPEG, PNG, TIFF, WebP or BMP images"]
        raise SkyloupeError(causes[0])
    truth = References.beside(folder.resolve(), scan, scan.images)
    if (truth and inner.is_relative_to(truth.root)) or any(
        x.parent.resolve() == inner for x in images
    ):
        raise SkyloupeError(f"{output}: holds the images or their truth. Choose another folder.")
    return {x: output / f"{y}.png" for x, y in zip(images, output_stems(images), strict=True)}


def write_maps(
    targets: dict[Path, Path], predictor: Predictor, viewing: Viewing, *, force: bool = False
) -> Iterator[Predicted]:
    """A bad image is reported in its result, and does not stop the others."""
    for image, target in targets.items():
        try:
            ingredients = sha256_of(image), predictor.info.sha256, viewing
            recipe = hashlib.sha256(repr(ingredients).encode()).hexdigest()
            if not force and mask_png.is_made(target, recipe, "this image and this model"):
                yield Predicted(image, target, "kept")
                continue
            rgb = read_picture(image).rgb
        except SkyloupeError as problem:
            yield Predicted(image, target, "failed", str(problem))
            continue
        try:
            mask_png.write_map(target, Mosaic(predictor, rgb, viewing).finish(), recipe)
        except OSError as error:
            raise SkyloupeError(f"{target}: cannot be written ({cause_of(error)})") from error
        yield Predicted(image, target, "written")


def _is_map(path: Path) -> bool:
    try:
        return path.suffix == ".png" and mask_png.read_recipe(path) is not None
    except SkyloupeError:
        return False
