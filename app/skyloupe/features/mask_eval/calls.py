"""What `score masks` and its Python call share."""

from collections.abc import Mapping

from skyloupe.core.progress import OnProgress
from skyloupe.features.comparison.names import rename_layers
from skyloupe.features.comparison.opening import open_arguments
from skyloupe.features.detection.batch import LazyPredictor
from skyloupe.features.mask_eval.batch import ScoringSources
from skyloupe.features.mask_eval.images import ScoringOptions
from skyloupe.features.mask_eval.plots import first_names
from skyloupe.features.mask_eval.results import MaskScores, score_layers
from skyloupe.features.mask_eval.versus import MaskVersus, check_pairing, compare_models
from skyloupe.project.project import Project
from skyloupe.reports.figure_files import FigureFiles
from skyloupe.reports.versus import Pairing


def score_sources(
    sources: ScoringSources,
    segmenter: LazyPredictor,
    options: ScoringOptions,
    names: Mapping[str, str],
    pairing: Pairing,
    plot_files: FigureFiles | None,
    on_progress: OnProgress | None = None,
) -> tuple[MaskScores, MaskVersus | None, Project | None]:
    """The scores, A against B and the opened project. A bad choice is refused before scoring."""
    project, (*models, truth) = open_arguments(
        sources.arguments, sources.project, sources.annotator, segmenter
    )
    if plot_files:
        plot_files.check_plots(first_names(truth))
    rename_layers(models, names)
    check_pairing(models, pairing)
    result = score_layers(models, truth, options, project, on_progress, sources)
    return result, compare_models(result, pairing, on_progress), project
