"""The Python call that saves the qualitative figure of masks."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from skyloupe.core.choices import choose
from skyloupe.core.errors import system_errors
from skyloupe.core.files import optional_path
from skyloupe.features.comparison.names import rename_layers
from skyloupe.features.comparison.opening import open_arguments
from skyloupe.features.comparison.scored_rows import match_scored_rows
from skyloupe.features.detection.batch import LazyPredictor
from skyloupe.features.mask_eval.figure import mask_figure, parse_pick
from skyloupe.features.mask_eval.images import ScoringOptions
from skyloupe.features.mask_eval.results import score_rows
from skyloupe.reports.figure_files import FigureFiles
from skyloupe.reports.image_grid import FigureWidth, check_picks


@system_errors()
def figure_masks(
    predictions: str | Path | Sequence[str | Path],
    truth: str | Path,
    output: str | Path,
    images: str | Sequence[str],
    *,
    show: Collection[str] | None = None,
    names: Mapping[str, str] | None = None,
    width: str = "page",
    resize: bool = False,
    scale: float | None = None,
    whole_image: bool = False,
    device: str | None = None,
    project: str | Path | None = None,
    annotator: str | None = None,
    force: bool = False,
) -> list[str]:
    """What `skyloupe figure masks` does. Returns what the user should know of the figure."""
    sources = [*([predictions] if isinstance(predictions, str | Path) else predictions), truth]
    files, size = FigureFiles(Path(output), sources, force), choose(width, FigureWidth)
    check_picks(wanted := [images] if isinstance(images, str) else images)
    segmenter = LazyPredictor(None, device, scale, whole_image)
    opened, (*models, reference) = open_arguments(
        sources, optional_path(project), annotator, segmenter
    )
    rename_layers(models, names or {})
    rows = match_scored_rows(models, reference, opened)
    picks = [parse_pick(str(each), rows) for each in wanted]
    picked = [row for row in rows if any(pick.name == row.name for pick in picks)]
    result = score_rows(picked, models, reference, ScoringOptions(resize))
    return files.save_grid(mask_figure(result, picks, show).complete(), size)
