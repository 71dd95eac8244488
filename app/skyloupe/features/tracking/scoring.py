"""Scoring and examining many sequences, each as one task."""

from collections import defaultdict
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.places import with_place
from skyloupe.core.progress import OnProgress
from skyloupe.features.tracking.diagnosis import Diagnosis
from skyloupe.features.tracking.runs import (
    Run,
    ScoringRules,
    TrackerFailure,
    examine,
    read_run,
    score_run,
)
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.workers.config import Workers
from skyloupe.workers.workload import MEGABYTE, Workload

Unscored = list[tuple[Run, list[Path]]]  # each tracker's run on one sequence, with its files
_Examined = tuple[list[Diagnosis], list[str]]


def score_all(
    jobs: list[Unscored],
    rules: ScoringRules,
    truth: Path,
    workers: Workers,
    on_progress: OnProgress | None,
) -> list[Run]:
    runs = [run for job in jobs for run, _ in job]
    seconds = sum(len(run.truth) for run in runs if run.truth) / 500_000
    reads = [truth, *{run.tracker.folder for run in runs}]
    with workers.start(rules, Workload(len(jobs), seconds, 300 * MEGABYTE, reads)) as executor:
        scored = []
        for job, answer in zip(
            jobs, executor.map(_score, jobs, _unscored, on_progress), strict=True
        ):
            for (sent, _), run in zip(job, answer, strict=True):  # a worker's has copies of these
                run.sequence, run.record = sent.sequence, sent.record
                if run.truth and sent.truth and len(run.truth) == len(sent.truth):
                    run.truth = sent.truth
            scored += answer
    return scored


def examine_all(
    failures: list[TrackerFailure], workers: Workers, on_progress: OnProgress | None
) -> list[str]:
    """As `examine` does."""
    by_sequence: dict[Sequence, list[TrackerFailure]] = defaultdict(list)
    for failure in failures:
        if failure.run.sequence.recording.media:
            by_sequence[failure.run.sequence].append(failure)
    if not (jobs := list(by_sequence.values())):
        return []
    reads = [media for sequence in by_sequence if (media := sequence.recording.media)]
    problems = []
    with workers.start(
        None, Workload(len(jobs), len(failures) / 10, 600 * MEGABYTE, reads)
    ) as executor:
        answers = executor.map(_examine, jobs, _unexamined, on_progress)
        for job, (diagnoses, unread) in zip(jobs, answers, strict=True):
            for failure, diagnosis in zip(job, diagnoses, strict=True):
                failure.diagnosis = diagnosis
            problems += unread
    return problems


def _score(rules: ScoringRules, job: Unscored) -> list[Run]:
    for run, files in job:
        read_run(run, files, rules)
        score_run(run, rules)
    return [run for run, _ in job]


def _unscored(job: Unscored, cause: str) -> list[Run]:
    for run, _ in job:
        run.problem = SkyloupeError(with_place(run.sequence.name, cause))
    return [run for run, _ in job]


def _examine(_: None, job: list[TrackerFailure]) -> _Examined:
    problems = examine(job)
    return [failure.diagnosis for failure in job], problems


def _unexamined(job: list[TrackerFailure], cause: str) -> _Examined:
    return [x.diagnosis for x in job], [f"{job[0].run.sequence.recording.media}: {cause}"]
