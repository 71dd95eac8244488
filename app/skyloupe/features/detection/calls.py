"""Segmenters for scripts. The calls take and give plain values."""

from pathlib import Path

from skyloupe.core.errors import check_working_folder, system_errors
from skyloupe.core.files import optional_path
from skyloupe.core.mask import Map
from skyloupe.core.progress import OnProgress
from skyloupe.features.detection.batch import LazyPredictor, describe_unread, write_maps
from skyloupe.features.detection.tiles import TileBlender, check_viewing, override_viewing
from skyloupe.media.arrays import ImageSource, as_picture
from skyloupe.reports.batches import batch_json
from skyloupe.reports.results import Figures
from skyloupe.workers.config import Workers


class Predictor:
    """A segmenter that looks for people. Making one loads torch and the weights, so keep it."""

    @system_errors()
    def __init__(self, weights: str | Path | None = None, *, device: str | None = None) -> None:
        check_working_folder()
        from skyloupe.inference.segmenters.engine import load_predictor

        self._engine = load_predictor(optional_path(weights), device)

    @system_errors()
    def predict(
        self, image: ImageSource, *, scale: float | None = None, whole_image: bool = False
    ) -> Map:
        """What `skyloupe predict` writes: probability × 255 for each pixel of the upright image."""
        check_viewing(scale, whole_image)
        viewing = override_viewing(self._engine.info.viewing, scale, whole_image)
        return TileBlender(self._engine, as_picture(image).rgb, viewing).finish()


@system_errors()
def predict(
    images: str | Path,
    output: str | Path,
    *,
    weights: str | Path | None = None,
    scale: float | None = None,
    whole_image: bool = False,
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    on_progress: OnProgress | None = None,
) -> Figures:
    """What `skyloupe predict --json` does and prints."""
    check_working_folder()
    source, pool = Path(images), Workers.for_script(workers, scheduler)
    predictor = LazyPredictor(optional_path(weights), device, scale, whole_image)
    results = write_maps(
        source, Path(output), predictor, force=force, on_progress=on_progress, workers=pool
    )
    return batch_json(results, notices=describe_unread(source))
