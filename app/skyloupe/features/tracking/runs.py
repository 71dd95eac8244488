"""One tracker on one sequence: its result read, checked, scored and cut into failures."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.places import without_full_stop, without_place
from skyloupe.core.progress import OnProgress
from skyloupe.core.track import Track
from skyloupe.core.translation import tr
from skyloupe.features.tracking import checks
from skyloupe.features.tracking.causes.case import Baseline, Case
from skyloupe.features.tracking.causes.readings import Readings
from skyloupe.features.tracking.causes.weighing import diagnose
from skyloupe.features.tracking.diagnosis import Cause, Diagnosis
from skyloupe.features.tracking.trackers import TrackerResults
from skyloupe.formats.layouts.sequences.results import are_repetitions
from skyloupe.formats.times import Timing, find_times, read_times
from skyloupe.metrics.episodes import Episode, find_episodes
from skyloupe.metrics.tracks import Comparison, Protocol, TrackScore, mean_score, score_track
from skyloupe.project.image_hashes import FileState
from skyloupe.project.sequences.run_folder import FrameResult, RunFolder, RunRecord, track_of
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.turning import Turn

FileStates = list[tuple[Path, FileState | None]]


@dataclass(frozen=True, slots=True)
class ScoringRules:
    protocol: Protocol = Protocol.FOCUSTRACK
    any_length: bool = False
    corrected: bool = False  # whether the user's corrections are part of the truth
    unfinished: bool = False  # whether a run of Skyloupe's own may lack sequences, or their ends


@dataclass(eq=False, slots=True)
class TrackerFailure:
    """An episode of one run, with what is known of its cause."""

    run: "Run"
    episode: Episode
    diagnosis: Diagnosis
    correction: Cause | None = None  # the cause that the user chose

    @property
    def cause(self) -> Cause:
        return self.correction or self.diagnosis.cause

    @property
    def is_provisional(self) -> bool:
        return self.diagnosis.provisional and not self.correction

    @property
    def corrected_from(self) -> Cause | None:
        """The measured cause, if the user has chosen one."""
        return self.diagnosis.cause if self.correction else None

    def describe_cause(self) -> str:
        cause = tr(self.cause.value)
        if self.correction:
            return tr("{cause} (corrected)").format(cause=cause)
        return tr("{cause} (provisional)").format(cause=cause) if self.is_provisional else cause

    @property
    def id(self) -> str:
        return f"{self.run.tracker.name}\n{self.run.sequence.name}\n{self.episode.frames.start}"


@dataclass(eq=False)
class Run:
    """One tracker on one sequence. With no truth, or no `path` yet, it has a track and no score."""

    tracker: TrackerResults
    sequence: Sequence
    truth: Track | None
    path: Path | None = None
    track: Track | None = None
    record: RunRecord | None = None  # where Skyloupe ran the tracker
    turn: Turn | None = None  # from the frames that the tracker saw to those that are shown
    repetitions: list[tuple[Path, Track]] = field(default_factory=list)  # its runs after the first
    file_warnings: list[str] = field(default_factory=list)  # from reading it
    timing: Timing | None = None
    score: TrackScore | None = None
    failures: list[TrackerFailure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problem: SkyloupeError | None = None
    files: FileStates = field(default_factory=list)  # its result files, just before they were read

    def read_trace(self) -> list[FrameResult]:
        trace = RunFolder(self.tracker.folder).read_trace(self.sequence.name)
        return [each.turned(self.turn) for each in trace] if self.turn else trace

    def compared(self) -> Comparison | None:
        """Made afresh: kept for a million frames, its arrays would triple the memory."""
        if self.track is None or self.truth is None:
            return None
        return _compared(self.track, self.truth)


def examine(failures: Iterable[TrackerFailure], on_progress: OnProgress | None = None) -> list[str]:
    """Adds what the frames say to each diagnosis. Returns what could not be read."""
    waiting = defaultdict(list)
    for failure in failures:
        if failure.run.sequence.recording.media and failure.diagnosis.provisional:
            waiting[failure.run.sequence].append(failure)
    problems = []
    for done, (sequence, own) in enumerate(waiting.items()):
        on_frame = partial(on_progress or _ignore, done, len(waiting))
        try:
            with closing(sequence.open_frames()) as frames:
                problems += [frames.notice] if frames.notice else []
                cases = _cases(x for x in own if x.episode.frames.start < len(frames))
                readings = Readings(frames, list(cases.values()), on_frame) if cases else None
                for failure, case in cases.items():
                    on_frame()
                    failure.diagnosis = diagnose(case, readings)
        except SkyloupeError as problem:
            problems.append(str(problem))
    return problems


def _ignore(_done: int, _total: int) -> None:
    pass


def _cases(failures: Iterable[TrackerFailure]) -> dict[TrackerFailure, Case]:
    baselines: dict[Run, Baseline] = {}
    cases = {}
    for failure in failures:
        if (run := failure.run) not in baselines and (seen := run.compared()):
            baselines[run] = Baseline(seen, run.sequence.attributes)
        cases[failure] = Case(baselines[run], failure.episode)
    return cases


def read_run(run: Run, files: list[Path], rules: ScoringRules) -> None:
    if run.problem:
        return
    folder, name = run.tracker.folder, run.sequence.name
    try:
        if not files and run.record and rules.unfinished:
            run.track = track_of(run.read_trace()) or None
            return
        if not (files or run.truth):
            return  # reported as not labelled
        if not files:
            text = tr("{folder}: {sequence}.txt is missing. Run the tracker on that sequence.")
            raise SkyloupeError(text.format(folder=folder, sequence=name))
        if len(files) > 1 and not are_repetitions(files):
            text = tr("{first} and {second} are both for {sequence}. Give one tracker's folder.")
            raise SkyloupeError(text.format(first=files[0], second=files[1], sequence=name))
        read = [
            (file, run.tracker.read(file, run.truth, run.file_warnings.append)) for file in files
        ]
        turned = [(file, run.turn.track(track) if run.turn else track) for file, track in read]
        (run.path, run.track), *run.repetitions = turned
    except SkyloupeError as problem:
        run.problem = problem
    if run.path and (times := find_times(run.path, folder)):
        try:
            run.timing = read_times(times)
        except SkyloupeError as problem:  # the boxes can still be scored
            cause = without_full_stop(without_place(times, problem))
            text = tr("Its times are left out of the speed ({cause}).")
            run.file_warnings.append(text.format(cause=cause))


def score_run(run: Run, rules: ScoringRules) -> None:
    run.problem = run.sequence.problem or run.problem
    if not (run.path and run.track and run.truth):
        return
    if _outlasts_labels(run.sequence, len(run.track), len(run.truth)):
        run.truth = run.truth.unlabelled_up_to(len(run.track))
    truth, results = run.truth, [(run.path, run.track), *run.repetitions]
    compared = [_compared(track, truth) for _, track in results]
    try:
        for (path, track), each in zip(results, compared, strict=True):
            if not (rules.any_length and each.truth.known.any()):
                checks.refuse_wrong_length(path, track, truth)
            checks.refuse_other_coordinates(path, each, run.sequence)
    except SkyloupeError as problem:
        run.problem = problem
        return
    run.score = mean_score([score_track(each, rules.protocol, truth) for each in compared])
    run.warnings = [*dict.fromkeys(run.file_warnings), *checks.doubts_about(seen := compared[0])]
    if len(run.track) != len(truth):
        run.warnings.append(tr("Not as long as the truth, and so handled as the protocol does."))
    if not truth.known.all():
        run.warnings.append(tr("Some frames have no label, so only the others are scored."))
    if run.repetitions:
        run.warnings.append(tr("Scored as the mean of its runs. The failures are the first run's."))
    baseline, filmed = Baseline(seen, run.sequence.attributes), bool(run.sequence.recording.media)
    run.failures = [
        TrackerFailure(run, x, diagnose(Case(baseline, x), with_crops=filmed))
        for x in find_episodes(seen)
    ]


def _compared(track: Track, truth: Track) -> Comparison:
    length = min(len(track), len(truth))
    return Comparison(replace(track.resized(length)), truth.resized(length))


def _outlasts_labels(sequence: Sequence, result: int, labelled: int) -> bool:
    """Whether a longer result is right, because the labels stop before the footage does."""
    is_open_ended = bool(sequence.labels and sequence.labels.is_open_ended)
    return result > labelled and (is_open_ended or result == sequence.frame_count())
