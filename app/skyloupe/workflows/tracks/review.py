"""Trackers scored on a set of sequences, and their failures in order of cost."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from collections.abc import Sequence as Several
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Floats, Track
from skyloupe.core.wording import counted, first_and_more
from skyloupe.formats.track_files import FLAGS
from skyloupe.metrics.averages import mean_of
from skyloupe.metrics.episodes import Episode, find_episodes
from skyloupe.metrics.tracks import KEYS, Comparison, Protocol, TrackScore, score_track
from skyloupe.workflows.comparing.outcome import Outcome
from skyloupe.workflows.progress import OnProgress
from skyloupe.workflows.tracks import checks
from skyloupe.workflows.tracks.causes import Diagnosis, diagnose
from skyloupe.workflows.tracks.sequences import Sequence, SequenceSet
from skyloupe.workflows.tracks.trackers import Tracker

Figures = dict[str, Any]

EXAMINED = 50


@dataclass(frozen=True, slots=True)
class Rules:
    protocol: Protocol = Protocol.FOCUSTRACK
    any_length: bool = False
    corrected: bool = False  # whether the user's corrections are part of the truth


@dataclass(eq=False, slots=True)
class Incident:
    """An episode of one run, with what is known of its cause."""

    run: "Run"
    episode: Episode
    diagnosis: Diagnosis

    @property
    def id(self) -> str:
        return f"{self.run.tracker.name}\n{self.run.sequence.name}\n{self.episode.frames.start}"


@dataclass(eq=False)
class Run:
    """One tracker on one sequence. With no truth it has a track, and no score."""

    tracker: Tracker
    sequence: Sequence
    truth: Track | None
    path: Path | None = None
    track: Track | None = None
    score: TrackScore | None = None
    incidents: list[Incident] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problem: SkyloupeError | None = None

    def compared(self) -> Comparison | None:
        """Made afresh: kept for a million frames, its arrays would triple the memory."""
        if self.track is None or self.truth is None:
            return None
        length = min(len(self.track), len(self.truth))
        result = self.track.resized(length)
        return Comparison(Track(result.boxes, result.present), self.truth.resized(length))


@dataclass(frozen=True, eq=False)
class Review(Outcome):
    truth: SequenceSet
    rules: Rules
    runs: Mapping[Tracker, Mapping[Sequence, Run]]
    strays: list[str]  # notices on result files that match no sequence

    @property
    def trackers(self) -> list[Tracker]:
        return list(self.runs)

    @cached_property
    def label(self) -> str:
        """The protocol as tables and plots name it. They must not pass for the benchmark's."""
        changed = self.rules.corrected and any(
            x.document.corrections.change_truth for x in self.truth.sequences
        )
        return self.rules.protocol + (", corrected truth" if changed else "")

    @property
    def comparable(self) -> bool:
        return _same_sequences(self.runs)

    @cached_property
    def attributes(self) -> dict[str, list[Sequence]]:
        having = defaultdict(list)
        for sequence in self.truth.sequences:
            for name in sorted(sequence.attributes):
                having[name].append(sequence)
        order = {name: place for place, name in enumerate(FLAGS)}
        return dict(sorted(having.items(), key=lambda x: (order.get(x[0], len(order)), x[0])))

    def scores(
        self, tracker: Tracker, sequences: Iterable[Sequence] | None = None
    ) -> list[TrackScore]:
        runs = self.runs[tracker]
        return [x for sequence in sequences or runs if (x := runs[sequence].score)]

    def figures(self, tracker: Tracker, sequences: Iterable[Sequence] | None = None) -> Figures:
        """The unweighted means over the sequences."""
        scores = self.scores(tracker, sequences)
        means = {key: mean_of(score.figures.get(key) for score in scores) for key in KEYS}
        return means | {"sequences": len(scores)}

    def curve(self, tracker: Tracker, name: str) -> Floats | None:
        curves = [score.curves[name] for score in self.scores(tracker) if name in score.curves]
        return np.mean(curves, axis=0) if curves else None

    def incidents(self, trackers: Iterable[Tracker]) -> list[tuple[float, Incident]]:
        """The costliest first, each with the points that it takes from its tracker's SA."""
        costed = []
        for tracker in trackers:
            share = 1 / max(1, len(self.scores(tracker)))
            runs = self.runs[tracker].values()
            costed += [(x.episode.cost * share, x) for run in runs for x in run.incidents]
        return sorted(costed, key=lambda each: -each[0])

    def require_scores(self) -> None:
        """For a command, which has nothing else to show."""
        if not (self.problems or any(map(self.scores, self.runs))):
            raise SkyloupeError(f"{self.truth.path}: no sequence is labelled on every frame")

    def summary(self) -> Figures:
        """The first tracker's figures, and under `trackers` those of each."""
        trackers = {
            tracker.name: {
                **self.figures(tracker),
                "trained": tracker.trained,
                "unlabelled": sum(run.truth is None and not run.problem for run in runs.values()),
                "failed": sum(bool(run.problem) for run in runs.values()),
                "attributes": {x: self.figures(tracker, y) for x, y in self.attributes.items()},
            }
            for tracker, runs in self.runs.items()
        }
        about = {"protocol": self.rules.protocol, "channel": self.truth.channel}
        return about | next(iter(trackers.values())) | {"trackers": trackers}

    def items(self) -> list[Figures]:
        return [self.item(run) for runs in self.runs.values() for run in runs.values()]

    def item(self, run: Run, *, episodes: bool = True) -> Figures:
        return {
            "sequence": run.sequence.name,
            "tracker": run.tracker.name,
            "protocol": self.rules.protocol,
            **dict.fromkeys(KEYS),
            **(run.score.figures if run.score else {}),
            "frames": len(run.truth) if run.truth else None,
            "attributes": sorted(run.sequence.attributes),
            "episodes": [_episode_item(incident) for incident in run.incidents if episodes],
            "problem": str(run.problem) if run.problem else None,
        }

    def rescored(self, sequences: Several[Sequence]) -> "Review":
        """After corrections to their truth. No file is read again."""
        runs = {tracker: dict(own) for tracker, own in self.runs.items()}
        for sequence in sequences:
            truth = _truth_of(sequence, self.rules)
            for tracker, own in runs.items():
                if (old := own[sequence]).track:
                    own[sequence] = Run(tracker, sequence, truth, old.path, old.track)
                    _score(own[sequence], self.rules)
        return _gathered(self.truth, self.rules, runs, self.strays)


def review_trackers(
    trackers: Several[Tracker],
    truth: SequenceSet,
    rules: Rules,
    on_progress: OnProgress | None = None,
) -> Review:
    """What is wrong with one file is reported, and stops no other."""
    truths = {sequence: _truth_of(sequence, rules) for sequence in truth.sequences}
    runs: dict[Tracker, dict[Sequence, Run]] = {}
    strays = []
    for tracker in trackers:
        files, unmatched = tracker.files_for(truth)
        if unmatched:
            count = counted(len(unmatched), "file")
            strays.append(f"{tracker.name}: no sequence goes with {count}, such as {unmatched[0]}.")
        runs[tracker] = {}
        for sequence, track in truths.items():
            runs[tracker][sequence] = run = Run(tracker, sequence, track)
            _read(run, files.get(sequence.name, []))
            _score(run, rules)
        if on_progress:
            on_progress(len(runs), len(trackers))
    return _gathered(truth, rules, runs, strays)


def with_causes(review: Review, most: int, on_progress: OnProgress | None = None) -> Review:
    """Reads frames for the costliest failures."""
    problems = examine(
        [incident for _, incident in review.incidents(review.runs)[:most]], on_progress
    )
    return replace(review, notices=[*review.notices, *problems])


def examine(incidents: Iterable[Incident], on_progress: OnProgress | None = None) -> list[str]:
    """Adds what the frames say to each diagnosis. Returns what could not be read."""
    waiting = defaultdict(list)
    for incident in incidents:
        if incident.run.sequence.recording.media and not incident.diagnosis.from_frames:
            waiting[incident.run.sequence].append(incident)
    problems = []
    for done, (sequence, own) in enumerate(waiting.items()):
        try:
            with closing(sequence.open_frames()) as frames:
                problems += [frames.notice] if frames.notice else []
                for incident in sorted(own, key=lambda each: each.episode.frames.start):
                    if on_progress:
                        on_progress(done, len(waiting))
                    if incident.run.truth and incident.episode.frames.start < len(frames):
                        incident.diagnosis = diagnose(incident.episode, incident.run.truth, frames)
        except SkyloupeError as problem:
            problems.append(str(problem))
    return problems


def _truth_of(sequence: Sequence, rules: Rules) -> Track | None:
    return sequence.truth(sequence.document.corrections if rules.corrected else None)


def _read(run: Run, files: list[Path]) -> None:
    folder, name = run.tracker.folder, run.sequence.name
    try:
        if not files:
            raise SkyloupeError(
                f"{folder}: {name}.txt is missing. Run the tracker on that sequence."
            )
        if len(files) > 1:
            raise SkyloupeError(
                f"{files[0]} and {files[1]} are both for {name}. Give one tracker's folder."
            )
        run.path, run.track = files[0], run.tracker.read(files[0])
    except SkyloupeError as problem:
        run.problem = problem


def _score(run: Run, rules: Rules) -> None:
    run.problem = run.sequence.problem or run.problem
    if not (run.path and run.track and run.truth and (seen := run.compared())):
        return
    try:
        if not rules.any_length:
            checks.refuse_wrong_length(run.path, run.track, run.truth)
        checks.refuse_other_coordinates(run.path, seen, run.sequence)
    except SkyloupeError as problem:
        run.problem = problem
        return
    run.score = score_track(seen, rules.protocol, run.truth)
    run.warnings = checks.doubts_about(seen)
    if len(run.track) != len(run.truth):
        run.warnings.append("Not as long as the truth, and so handled as the protocol does.")
    run.incidents = [Incident(run, x, diagnose(x, run.truth)) for x in find_episodes(seen)]


def _gathered(
    truth: SequenceSet,
    rules: Rules,
    runs: Mapping[Tracker, Mapping[Sequence, Run]],
    strays: list[str],
) -> Review:
    every = [run for own in runs.values() for run in own.values()]
    notices = [
        *truth.notices,
        *strays,
        *(x for own in runs.values() for x in _doubts(own.values())),
    ]
    if 0 < len(trained := [x.name for x in runs if x.trained]) < len(runs):
        notices.insert(
            0,
            f"Trained on this benchmark: {', '.join(trained)}. The others were not, so "
            "the comparison is not like for like.",
        )
    if not _same_sequences(runs):
        notices.insert(
            0, "The trackers were not all scored on the same sequences. Compare with care."
        )
    if rules.corrected and (
        changed := [x for x in truth.sequences if x.document.corrections.change_truth]
    ):
        count = counted(len(changed), "sequence")
        notices.insert(
            0,
            f"The truth has your corrections to {count}, so these are not the benchmark's figures.",
        )
    problems = [x.problem for x in truth.sequences] + [run.problem for run in every]
    problems += [x.document.problem for x in truth.sequences if rules.corrected]
    unlabelled = (run.sequence for run in every if run.truth is None and not run.sequence.problem)
    unfinished = [f"{x.name}: not labelled on every frame" for x in dict.fromkeys(unlabelled)]
    texts = list(dict.fromkeys(str(problem) for problem in problems if problem))
    return Review(texts, unfinished, notices, truth, rules, runs, strays)


def _doubts(runs: Iterable[Run]) -> list[str]:
    files = defaultdict(list)
    for run in runs:
        for doubt in run.warnings:
            files[doubt].append(str(run.path))
    return [f"{first_and_more(paths)}: {doubt}" for doubt, paths in files.items()]


def _same_sequences(runs: Mapping[Tracker, Mapping[Sequence, Run]]) -> bool:
    return len({frozenset(x for x, run in own.items() if run.score) for own in runs.values()}) < 2


def _episode_item(incident: Incident) -> Figures:
    episode, diagnosis = incident.episode, incident.diagnosis
    return {
        "failure": episode.failure,
        "first": episode.frames.start + 1,
        "last": episode.frames.stop,
        "cost": episode.cost,
        "cause": diagnosis.cause,
        "evidence": diagnosis.describe(),
    }
