"""SAM, and finding people, for scripts. The calls take and give plain values."""

import math
from collections.abc import Iterable
from pathlib import Path

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError, check_working_folder, system_errors
from skyloupe.core.files import optional_path
from skyloupe.core.mask import Mask
from skyloupe.core.progress import OnProgress
from skyloupe.core.prompt import Click, Prompt
from skyloupe.features.loupe.batch import segment_table
from skyloupe.features.loupe.finding import THRESHOLD, FindConfig, FindProgress, find_people
from skyloupe.features.loupe.loupe import Loupe
from skyloupe.inference.sam.engine import load_sam
from skyloupe.inference.sam.weights import DEFAULT_MODEL
from skyloupe.media.arrays import ImageSource, as_picture
from skyloupe.media.display import Display
from skyloupe.reports.batches import batch_json
from skyloupe.reports.results import Figures
from skyloupe.workers.config import Workers


class Sam:
    """SAM behind the loupe. Making one loads torch and the weights, so keep it."""

    @system_errors()
    def __init__(self, model: str | Path = DEFAULT_MODEL, *, device: str | None = None) -> None:
        check_working_folder()
        self._engine = load_sam(str(model), device)

    @system_errors()
    def segment(
        self,
        image: ImageSource,
        *,
        points: Iterable[tuple[float, float]] = (),
        negative_points: Iterable[tuple[float, float]] = (),
        box: Box | None = None,
        whole_frame: bool = False,
    ) -> Mask:
        """The mask of one object. Points are (x, y) in the upright image."""
        name = image if isinstance(image, str | Path) else "The image"
        clicks = [Click(math.floor(x), math.floor(y)) for x, y in points]
        if not (box is None or isinstance(box, Box)):
            raise SkyloupeError("Give the box as skyloupe.Box(left, top, right, bottom).")
        if not (clicks or box):
            raise SkyloupeError(f"{name}: give at least one point or a box")
        clicks += [Click(math.floor(x), math.floor(y), positive=False) for x, y in negative_points]
        picture = as_picture(image)
        frame = picture.frame
        if not all(frame.contains(c.x, c.y) for c in clicks) or (box and not frame.overlap(box)):
            raise SkyloupeError(f"{name}: a prompt is outside its {frame.width} × {frame.height}")
        prompt = Prompt(tuple(clicks), frame.overlap(box) if box else None)
        loupe = Loupe(self._engine, Display(picture), whole_frame=whole_frame)
        return loupe.segment(prompt).best.mask


@system_errors()
def segment(
    prompts: str | Path,
    output: str | Path,
    *,
    model: str | Path = DEFAULT_MODEL,
    whole_frame: bool = False,
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    on_progress: OnProgress | None = None,
) -> Figures:
    """What `skyloupe segment --json` does and prints."""
    check_working_folder()
    results = segment_table(
        Path(prompts),
        Path(output),
        model=str(model),
        device=device,
        whole_frame=whole_frame,
        force=force,
        on_progress=on_progress,
        workers=Workers.for_script(workers, scheduler),
    )
    return batch_json(results)


@system_errors()
def find(
    images: str | Path,
    output: str | Path,
    *,
    masks: bool = False,
    person_size: float | None = None,
    threshold: float = THRESHOLD,
    detector: str | Path | None = None,
    segmenter: str | Path | None = None,
    no_segmenter: bool = False,
    project: str | Path | None = None,
    annotator: str | None = None,
    model: str | Path = DEFAULT_MODEL,
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    on_progress: OnProgress | None = None,
) -> Figures:
    """What `skyloupe find --json` does and prints."""
    check_working_folder()
    config = FindConfig(
        optional_path(detector),
        person_size,
        threshold,
        masks,
        str(model),
        device,
        optional_path(project),
        annotator,
        optional_path(segmenter),
        no_segmenter,
    )
    progress, pool = FindProgress(on_progress), Workers.for_script(workers, scheduler)
    return find_people(Path(images), Path(output), config, progress, force=force, workers=pool)
