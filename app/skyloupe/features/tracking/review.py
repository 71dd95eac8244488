"""Trackers scored on a set of sequences, and their failures in order of cost."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.places import with_place
from skyloupe.core.progress import OnProgress
from skyloupe.core.track import Floats, Track
from skyloupe.core.translation import tr, tr_n
from skyloupe.features.tracking.corrected_causes import apply_corrections
from skyloupe.features.tracking.provenance import SourceCheck
from skyloupe.features.tracking.reuse import ScoredRuns, states_of
from skyloupe.features.tracking.review_warnings import (
    Runs,
    corrected_sequences,
    doubts_on,
    find_stale,
    have_same_sequences,
    warnings_on,
)
from skyloupe.features.tracking.runs import Run, ScoringRules, TrackerFailure, score_run
from skyloupe.features.tracking.scoring import examine_all, score_all
from skyloupe.features.tracking.suspects import Suspect, find_suspects
from skyloupe.features.tracking.trackers import TrackerResults
from skyloupe.formats.layouts.sequences.benchmarks import FLAG_ORDERS
from skyloupe.metrics.averages import mean_of
from skyloupe.metrics.tracks import KEYS, THRESHOLDS, Protocol, TrackScore
from skyloupe.project.dataset_rule import HeldBackError
from skyloupe.project.sequences.run_folder import RunFolder
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.reports.results import ComparisonResult, Figures
from skyloupe.workers.config import HERE, Workers

EXAMINED = 1000  # failures. The rest of a large benchmark's cost little, and would take minutes.


@dataclass(frozen=True, eq=False)
class Review(ComparisonResult):
    truth: SequenceSet
    rules: ScoringRules
    runs: Runs
    strays: list[str]  # notices on result files that match no sequence
    stale: Mapping[TrackerResults, list[str]]  # a tracker's files that were edited after its run
    _suspects: dict[Sequence, list[Suspect]] = field(default_factory=dict)  # once looked for

    @property
    def trackers(self) -> list[TrackerResults]:
        return list(self.runs)

    @cached_property
    def has_corrected_truth(self) -> bool:
        return bool(corrected_sequences(self.truth, self.rules))

    @cached_property
    def label(self) -> str:
        """The protocol as tables and plots name it. They must not pass for the benchmark's."""
        text = tr("{protocol}, corrected truth") if self.has_corrected_truth else "{protocol}"
        return text.format(protocol=self.rules.protocol)

    @property
    def comparable(self) -> bool:
        return have_same_sequences(self.runs)

    @cached_property
    def attributes(self) -> dict[str, list[Sequence]]:
        having = defaultdict(list)
        for sequence in self.truth.sequences:
            for name in sorted(sequence.attributes):
                having[name].append(sequence)
        order = {name: place for place, name in enumerate(FLAG_ORDERS[0].names)}
        return dict(sorted(having.items(), key=lambda x: (order.get(x[0], len(order)), x[0])))

    def scores(
        self, tracker: TrackerResults, sequences: Iterable[Sequence] | None = None
    ) -> list[TrackScore]:
        runs = self.runs[tracker]
        return [x for sequence in sequences or runs if (x := runs[sequence].score)]

    def figures(
        self, tracker: TrackerResults, sequences: Iterable[Sequence] | None = None
    ) -> Figures:
        """The unweighted means over the sequences."""
        return _means(self.scores(tracker, sequences))

    @cached_property
    def on_original_labels(self) -> dict[TrackerResults, Figures]:
        """The figures without the corrections to the truth. It is empty if there are none."""
        changed = corrected_sequences(self.truth, self.rules)
        if not any(sequence.truth for sequence in changed):
            return {}
        figures = {}
        for tracker, own in self.runs.items():
            runs = {**own, **{x: _rescored(own[x], x.truth, self.rules) for x in changed}}
            figures[tracker] = _means([run.score for run in runs.values() if run.score])
        return figures

    def curves(
        self, tracker: TrackerResults, sequences: Iterable[Sequence] | None = None
    ) -> dict[str, Floats]:
        """The means over the sequences, for each curve that the protocol has."""
        scores = self.scores(tracker, sequences)
        names = scores[0].curves if scores else ()
        return {name: np.mean([score.curves[name] for score in scores], axis=0) for name in names}

    def speed(
        self, tracker: TrackerResults, sequences: Iterable[Sequence] | None = None
    ) -> float | None:
        """Frames per second, on the sequences that have times."""
        runs = self.runs[tracker]
        timings = [x for sequence in sequences or runs if (x := runs[sequence].timing)]
        if not timings or self.rules.protocol is Protocol.ANTIUAV410:  # as its toolkit has it
            return mean_of(timing.mean_rate for timing in timings)
        return sum(x.frames for x in timings) / sum(x.seconds for x in timings)

    def failures(self, trackers: Iterable[TrackerResults]) -> list[tuple[float, TrackerFailure]]:
        """The costliest first, each with the points that it takes from the set's SA."""
        # One scale for all, or a re-run of one sequence would seem to fail far worse.
        costed, share = [], 1 / max([1, *(len(self.scores(each)) for each in self.runs)])
        for tracker in trackers:
            runs = self.runs[tracker].values()
            costed += [(x.episode.cost * share, x) for run in runs for x in run.failures]
        return sorted(costed, key=lambda each: -each[0])

    def sa_lost(self, tracker: TrackerResults) -> Figures | None:
        """Where a tracker's SA falls short of 100, in points. `causes` has the costliest first."""
        figures = self.figures(tracker)
        if figures["sa"] is None:
            return None
        causes: dict[str, float] = defaultdict(float)
        provisional = 0.0
        for failure in (x for run in self.runs[tracker].values() for x in run.failures):
            causes[failure.cause] += (cost := failure.episode.cost / figures["sequences"])
            provisional += cost * failure.is_provisional
        return {
            "total": 100 - figures["sa"],
            "causes": dict(sorted(causes.items(), key=lambda each: -each[1])),
            "other_frames": max(0.0, 100 - figures["sa"] - sum(causes.values())),
            "provisional": provisional,
        }

    def suspects(self, sequence: Sequence, *, with_dismissed: bool = False) -> list[Suspect]:
        """The stretches of its truth that are probably labelled wrongly, by all the trackers."""
        if sequence not in self._suspects:
            truth = _truth_of(sequence, self.truth, self.rules)
            runs = [own[sequence] for own in self.runs.values()]
            right = [x for each in self.truth.passes(sequence) for x in each.video.dismissed]
            self._suspects[sequence] = find_suspects(sequence, truth, runs, right) if truth else []
        return [x for x in self._suspects[sequence] if with_dismissed or not x.is_dismissed]

    def require_scores(self) -> None:
        """For a command, which has nothing else to show."""
        if not (self.problems or any(map(self.scores, self.runs))):
            text = f"{self.truth.path}: no sequence is labelled on every frame"
            if any(sequence.labels for sequence in self.truth.sequences):
                text += ". A test set, which labels only the first frame, cannot be scored."
            raise SkyloupeError("\n".join([text, *self.truth.notices]))

    def summary(self) -> Figures:
        """The first tracker's figures, and under `trackers` those of each."""
        trackers = {
            tracker.name: {
                **self._figures_and_curves(tracker),
                "fps": self.speed(tracker),
                "trained": tracker.trained,
                "stale": tracker in self.stale,
                "unlabelled": sum(run.truth is None and not run.problem for run in runs.values()),
                "failed": sum(bool(run.problem) for run in runs.values()),
                "attributes": {
                    name: self._figures_and_curves(tracker, having)
                    for name, having in self.attributes.items()
                },
                "sa_lost": self.sa_lost(tracker),
                "original_labels": self.on_original_labels.get(tracker),
            }
            for tracker, runs in self.runs.items()
        }
        about = {
            "protocol": self.rules.protocol,
            "channel": self.truth.channel,
            "layout": self.truth.layout or None,
        }
        return about | next(iter(trackers.values())) | {"trackers": trackers}

    def _figures_and_curves(
        self, tracker: TrackerResults, sequences: list[Sequence] | None = None
    ) -> Figures:
        curves = {
            name: {"thresholds": THRESHOLDS[name].round(2).tolist(), "values": values.tolist()}
            for name, values in self.curves(tracker, sequences).items()
        }
        return self.figures(tracker, sequences) | {"curves": curves}

    def items(self) -> list[Figures]:
        return [self.item(run) for runs in self.runs.values() for run in runs.values()]

    def item(self, run: Run, *, episodes: bool = True) -> Figures:
        return {
            "sequence": run.sequence.name,
            "tracker": run.tracker.name,
            "protocol": self.rules.protocol,
            **dict.fromkeys(KEYS),
            **(run.score.figures if run.score else {}),
            "fps": self.speed(run.tracker, [run.sequence]),
            "frames": len(run.truth) if run.truth else None,
            "labelled_frames": int(run.truth.known.sum()) if run.truth else None,
            "attributes": sorted(run.sequence.attributes),
            "episodes": [_episode_item(failure) for failure in run.failures if episodes],
            "suspect_labels": [suspect.item() for suspect in self.suspects(run.sequence)],
            "problem": str(run.problem) if run.problem else None,
        }

    def rescored(self, sequences: list[Sequence]) -> "Review":
        """After corrections to their truth. No file is read again."""
        runs = {tracker: dict(own) for tracker, own in self.runs.items()}
        for sequence in sequences:
            truth = _truth_of(sequence, self.truth, self.rules)
            for own in runs.values():
                own[sequence] = _rescored(own[sequence], truth, self.rules)
        known = {x: y for x, y in list(self._suspects.items()) if x not in sequences}
        return replace(_gathered(self.truth, self.rules, runs, self.strays), _suspects=known)


def review_trackers(
    trackers: list[TrackerResults],
    truth: SequenceSet,
    rules: ScoringRules,
    on_progress: OnProgress | None = None,
    workers: Workers = HERE,
    *,
    previous: Review | None = None,
) -> Review:
    """What is wrong with one file is reported, and stops no other.

    The runs of a `previous` review are not scored again, unless something about them has changed.
    """
    earlier = previous.runs.values() if previous and previous.rules == rules else ()
    known, scored = ScoredRuns(run for own in earlier for run in own.values()), []
    truths = {sequence: _truth_of(sequence, truth, rules) for sequence in truth.sequences}
    waiting: dict[Sequence, list[tuple[Run, list[Path]]]] = {sequence: [] for sequence in truths}
    strays, sources = [], SourceCheck()
    for tracker in trackers:
        files, unmatched = tracker.files_for(truth)
        if unmatched:
            text = tr_n(
                "{tracker}: no sequence goes with {count:,} file, such as {file}.",
                "{tracker}: no sequence goes with {count:,} files, such as {file}.",
                len(unmatched),
            )
            strays.append(
                text.format(tracker=tracker.name, count=len(unmatched), file=unmatched[0])
            )
        record = None
        try:
            record = RunFolder(tracker.folder).read_record()
        except SkyloupeError as problem:
            text = tr("{problem}, so the settings of that run are not known.")
            strays.append(text.format(problem=problem))
        for sequence, track in truths.items():
            states = states_of(own := files.get(sequence.name, []))
            if same := known.find(tracker, sequence, track, states):
                same.record = record
                scored.append(same)
                continue
            run = Run(tracker, sequence, track, record=record, files=states)
            run.problem, run.turn = sources.problem_with(run, own), sources.turn_for(run, own)
            waiting[sequence].append((run, own))
    scored += score_all(list(waiting.values()), rules, truth.path, workers, on_progress)
    found = {(run.tracker, run.sequence): run for run in scored}
    runs = {tracker: {each: found[tracker, each] for each in truths} for tracker in trackers}
    return _gathered(truth, rules, runs, strays)


def with_causes(
    review: Review, most: int, on_progress: OnProgress | None = None, workers: Workers = HERE
) -> Review:
    """Reads frames for the costliest failures."""
    costliest = [failure for _, failure in review.failures(review.runs)[:most]]
    problems = examine_all(costliest, workers, on_progress)
    return replace(review, notices=[*review.notices, *problems])


def _rescored(old: Run, truth: Track | None, rules: ScoringRules) -> Run:
    """The same run if its truth is the same, so that what the frames told of it is kept."""
    if not old.track or (old.score and old.truth and truth and old.truth.equals(truth)):
        return old
    run = replace(old, truth=truth, score=None, failures=[], warnings=[], problem=None)
    score_run(run, rules)
    return run


def _means(scores: list[TrackScore]) -> Figures:
    means = {key: mean_of(score.figures.get(key) for score in scores) for key in KEYS}
    return means | {"sequences": len(scores)}


def _truth_of(sequence: Sequence, truth: SequenceSet, rules: ScoringRules) -> Track | None:
    if not rules.corrected:
        return sequence.truth
    document = truth.document(sequence)
    track = document.truth()
    return None if isinstance(document.problem, HeldBackError) else track


def _gathered(
    truth: SequenceSet,
    rules: ScoringRules,
    runs: Runs,
    strays: list[str],
) -> Review:
    every = [run for own in runs.values() for run in own.values()]
    stale = find_stale(runs)
    notices = [*warnings_on(truth, rules, runs, stale), *truth.notices, *strays, *doubts_on(runs)]
    for sequence in truth.sequences if runs else ():
        passes = truth.passes(sequence)
        corrections = [x for document in passes for x in document.video.causes]
        notices += apply_corrections([own[sequence] for own in runs.values()], corrections)
        notices += [str(x.problem) for x in passes if x.problem and not rules.corrected]
    problems = [x.problem for x in truth.sequences if x.is_unusable] + [x.problem for x in every]
    problems += [truth.document(x).problem for x in truth.sequences if rules.corrected]
    unlabelled = (run.sequence for run in every if run.truth is None and not run.sequence.problem)
    unfinished = [
        with_place(x.name, tr("not labelled on every frame")) for x in dict.fromkeys(unlabelled)
    ]
    texts = list(dict.fromkeys(str(problem) for problem in problems if problem))
    return Review(texts, unfinished, notices, truth, rules, runs, strays, stale)


def _episode_item(failure: TrackerFailure) -> Figures:
    episode, diagnosis = failure.episode, failure.diagnosis
    return {
        "failure": episode.failure,
        "first": episode.frames.start + 1,
        "last": episode.frames.stop,
        "cost": episode.cost,
        "cause": failure.cause,
        "provisional": failure.is_provisional,
        "corrected_from": failure.corrected_from,
        "evidence": diagnosis.describe(),
    }
