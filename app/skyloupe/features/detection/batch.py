"""`skyloupe predict`: a map for each image, going on from where it stopped."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.features.detection.tiles import TileBlender, check_viewing, override_viewing
from skyloupe.formats import mask_png
from skyloupe.formats.layouts.neighbours import truth_folders
from skyloupe.formats.layouts.scan import scan_folder
from skyloupe.inference.segmenters.messages import STARTER, TilePredictor
from skyloupe.inference.workload import ModelWorkload
from skyloupe.media.folders import folded, output_stems
from skyloupe.media.output_guard import OutputGuard
from skyloupe.media.picture import read_picture, sha256_of
from skyloupe.workers.config import HERE, Workers
from skyloupe.workers.workload import MEGABYTE, file_bytes, image_pixels, model_threads


@dataclass(frozen=True, slots=True)
class PredictionResult:
    """The result for one image. "kept" means that an earlier run made this very map."""

    image: Path
    map: Path
    outcome: Literal["written", "kept", "failed"]
    problem: str | None = None


@dataclass
class LazyPredictor:
    """A segmenter as the user chose it. It is loaded where it is first used."""

    weights: Path | None = None
    device: str | None = None
    scale: float | None = None
    whole_image: bool = False

    def __post_init__(self) -> None:
        check_viewing(self.scale, self.whole_image)

    @cached_property
    def predictor(self) -> TilePredictor:
        from skyloupe.inference.segmenters.engine import load_predictor  # it loads torch

        return load_predictor(self.weights, self.device)

    @property
    def path(self) -> Path:
        return (self.weights or STARTER).expanduser()

    def workload(
        self, images: list[Path], total: int, undone: int, output: Path | None = None
    ) -> ModelWorkload:
        """What it takes to run on `undone` images like these, of `total` in the batch."""
        mean, most = image_pixels(images)
        return ModelWorkload(
            items=total,
            seconds=undone * mean / 10**6,
            memory=1200 * MEGABYTE + 20 * file_bytes([self.path]) + 16 * most,
            reads=[*images[:1], *([self.path] if self.weights else [])],
            writes=output,
            threads=model_threads(total),
            device=self.device,
        )


@dataclass(frozen=True, slots=True)
class _Job:
    image: Path
    target: Path
    force: bool
    existed: bool  # if not, a map that is there was left by a worker that died before replying

    def give_up(self, cause: str) -> PredictionResult:
        return PredictionResult(self.image, self.target, "failed", f"{self.image}: {cause}")


def list_images(source: Path) -> list[Path]:
    """The image itself, or those in a folder and its subfolders."""
    if source.is_file():
        return [source]
    scan = scan_folder(source)
    # An earlier run's maps are no images.
    images = [source / x for x in scan.images if not mask_png.has_provenance(source / x)]
    if not images:
        raise scan.no_images_error()
    return images


def plan_maps(source: Path, output: Path) -> dict[Path, Path]:
    """Where each image's map goes. It never replaces an image, or a mask of the truth."""
    folder = source.parent if source.is_file() else source
    images = list_images(source)
    if folded(output) == folded(folder):
        raise SkyloupeError(f"{output}: maps here would pass for images. Choose another folder.")
    if output.is_file():
        raise SkyloupeError(f"{output}: a file, where the folder of maps should go")
    targets = [output / f"{stem}.png" for stem in output_stems(images)]
    truth = truth_folders(images)
    taken = {folded(image.parent) for image in images} | truth
    for place in {target.parent for target in targets}:
        if (real := folded(place)) in taken or not truth.isdisjoint(real.parents):
            raise SkyloupeError(f"{place}: holds the images or their truth. Choose another folder.")
    guard = OutputGuard(images)
    for target in targets:
        guard.check(target, mask_png.has_provenance)
    return dict(zip(images, targets, strict=True))


def describe_unread(source: Path) -> list[str]:
    """Notices about the images in a folder that get no map."""
    return scan_folder(source).notices(of_unused=False) if source.is_dir() else []


def write_maps(
    source: Path,
    output: Path,
    lazy_predictor: LazyPredictor,
    *,
    force: bool = False,
    on_progress: OnProgress | None = None,
    workers: Workers = HERE,
) -> list[PredictionResult]:
    """Writes a file for each image. A bad image is reported in its result, and stops no other."""
    jobs = [_Job(x, y, force, y.exists()) for x, y in plan_maps(source, output).items()]
    undone = sum(force or not job.existed for job in jobs)
    workload = lazy_predictor.workload([job.image for job in jobs], len(jobs), undone, output)
    with workers.start(lazy_predictor, workload) as executor:
        return list(executor.map(_write_map, jobs, _Job.give_up, on_progress))


def _write_map(lazy_predictor: LazyPredictor, job: _Job) -> PredictionResult:
    predictor, image, target = lazy_predictor.predictor, job.image, job.target
    viewing = override_viewing(
        predictor.info.viewing, lazy_predictor.scale, lazy_predictor.whole_image
    )
    try:
        inputs = sha256_of(image), predictor.info.sha256, viewing
        provenance = hashlib.sha256(repr(inputs).encode()).hexdigest()
        if not job.force and mask_png.is_made(target, provenance, "this image and this model"):
            return PredictionResult(image, target, "kept" if job.existed else "written")
        rgb = read_picture(image).rgb
    except SkyloupeError as problem:
        return PredictionResult(image, target, "failed", str(problem))
    mask_png.write_map(target, TileBlender(predictor, rgb, viewing).finish(), provenance)
    return PredictionResult(image, target, "written")
