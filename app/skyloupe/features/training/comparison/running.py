"""`skyloupe train comparison`. Importing this module loads torch."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

from skyloupe.core.errors import SkyloupeError, with_notes
from skyloupe.core.grouping import grouped
from skyloupe.features.comparison.opening import open_arguments
from skyloupe.features.comparison.rows import match_rows
from skyloupe.features.comparison.subsets import Subset, rows_by_split
from skyloupe.features.detection.batch import LazyPredictor
from skyloupe.features.mask_eval.batch import ScoringSources
from skyloupe.features.mask_eval.calls import score_sources
from skyloupe.features.mask_eval.images import ScoringOptions
from skyloupe.features.mask_eval.results import MaskScores
from skyloupe.features.training.comparison.config import ComparisonConfig, Run
from skyloupe.features.training.comparison.folder import RunFolder
from skyloupe.features.training.comparison.results import NetworkComparison, ScoredRun
from skyloupe.features.training.driver import TrainingCallback
from skyloupe.features.training.segmenter.examples import TrainingSource, gather
from skyloupe.features.training.segmenter.training import fetch_backbone, train_segmenter
from skyloupe.inference.segmenters.training import describe_network
from skyloupe.reports.results import Figures
from skyloupe.reports.versus import Pairing
from skyloupe.workers.config import HERE


class ComparisonCallback(TrainingCallback, Protocol):
    def starting(self, task: str, done: int, total: int) -> None:
        """Is told of each run's training, and then of each run's scoring."""


class _NoticesOnce:
    """Passes everything on, but each notice only once, since the runs all read the same data."""

    def __init__(self, callback: TrainingCallback) -> None:
        self.notice = cache(callback.notice)
        self.reading, self.training = callback.reading, callback.training


def compare_networks(
    data: TrainingSource,
    output: Path,
    config: ComparisonConfig,
    callback: ComparisonCallback,
    *,
    device: str | None = None,
    force: bool = False,
) -> NetworkComparison:
    """Trains the runs that `output` lacks, and scores them all. A failed run stops no other."""
    runs, folder = config.runs(), RunFolder(output)
    reporter = _NoticesOnce(callback)
    _check_test_part(data)
    blocked = _fetch_backbones([run for run in runs if not folder.is_finished(run)], reporter)
    if len(blocked) == len(runs):
        raise SkyloupeError(f"No network could be trained. {blocked[runs[0].name]}")
    examples, _ = gather(data, reporter.notice, reporter.reading)
    folder.prepare(runs, examples, force=force)
    trained, problems = [], []
    for number, run in enumerate(runs):
        if run.name in blocked:
            problems.append(f"{run.network}: {blocked[run.name]}")
            continue
        try:
            if not folder.is_finished(run):
                callback.starting(f"Training {run.name}", number, 2 * len(runs))
                train_segmenter(data, folder.weights(run), run.config, reporter, device=device)
            trained.append(run)
        except SkyloupeError as problem:
            problems.append(f"{run.network}: {problem}")
            reporter.notice(f"{run.network}: {with_notes(problem)}")
    if not trained:
        raise SkyloupeError(f"No network could be trained. {problems[0]}")
    scored, blank, unfinished, notices = [], Figures(), [], []
    for run in trained:  # one at a time, so that only one network is in memory
        callback.starting(f"Scoring {run.name}", len(runs) + runs.index(run), 2 * len(runs))
        scores = _score(folder.weights(run), data, device, callback)
        facts = describe_network(folder.weights(run))
        scored.append(ScoredRun(run, folder.weights(run), facts, scores.overall[scores.models[0]]))
        blank = scores.overall[None]
        problems += scores.problems
        unfinished += scores.unfinished
        notices += scores.notices
    notes = _once(problems), _once(unfinished), _once(notices)
    validation = sum(each.is_val for each in examples)
    return NetworkComparison(*notes, config, scored, blank, len(examples) - validation, validation)


def _fetch_backbones(runs: Sequence[Run], callback: TrainingCallback) -> dict[str, str]:
    """Asks once for each backbone. Returns the problem of each run that lacks its own, by name."""
    problems: dict[str, str] = {}
    for users in grouped((run.config.backbone_name, run) for run in runs).values():
        try:
            fetch_backbone(users[0].config)
        except SkyloupeError as problem:
            callback.notice(with_notes(problem))
            problems |= {run.name: str(problem) for run in users}
    return problems


def _once(lines: list[str]) -> list[str]:
    return list(dict.fromkeys(lines))


def _check_test_part(data: TrainingSource) -> None:
    project, (truth,) = open_arguments([data.path], data.project, data.annotator)
    if "test" not in rows_by_split(match_rows([truth], project), truth):
        raise SkyloupeError(
            f"{data.path}: has no test part with masks to score the networks on. Give the folder "
            "that holds both train and test, or divide the images first with skyloupe split."
        )


def _score(
    weights: Path, data: TrainingSource, device: str | None, callback: TrainingCallback
) -> MaskScores:
    sources = ScoringSources(HERE, [weights, data.path], data.project, data.annotator)
    options, predictor = ScoringOptions(subset=Subset("test")), LazyPredictor(device=device)
    pairing = Pairing.of(None, None)
    return score_sources(sources, predictor, options, {}, pairing, None, callback.reading)[0]
