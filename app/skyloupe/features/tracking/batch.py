"""`skyloupe track`: a tracker over a dataset, going on from where it stopped."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import storable_name
from skyloupe.core.progress import OnProgress
from skyloupe.core.tracking import LoadedFiles, TrackerConfig
from skyloupe.core.wording import first_and_more
from skyloupe.features.tracking.provenance import files_to_compare
from skyloupe.features.tracking.runner import (
    OnFrameResults,
    RunStatus,
    TrackingResult,
    record_of,
    run_sequence,
    sources_of,
)
from skyloupe.inference.trackers.catalogue import NANO, PUBLISHED, spec_of, weights_of
from skyloupe.inference.trackers.remote import RemoteTracker
from skyloupe.inference.workload import ModelWorkload
from skyloupe.media.folders import folded
from skyloupe.media.frames import VIDEO_SUFFIXES
from skyloupe.media.output_guard import OutputGuard
from skyloupe.project.sequences.run_folder import FrameResult, RunFolder, RunRecord, RunSource
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.reports.batches import batch_json
from skyloupe.reports.results import Figures
from skyloupe.workers.config import HERE, Workers
from skyloupe.workers.executor import ATTEMPTS
from skyloupe.workers.workload import MEGABYTE, model_threads


def track_sequences(
    sequences: SequenceSet,
    output: Path,
    setup: TrackerConfig,
    *,
    device: str | None = None,
    force: bool = False,
    on_progress: OnProgress | None = None,
    workers: Workers = HERE,
) -> Generator[TrackingResult, None, None]:
    """Yields each sequence's result. With no workers, `on_progress` counts the current frames.

    A result that was made from something else is made again, and the old one is set aside.
    """
    folder, record = RunFolder(output), record_of(setup, sequences.channel)
    _refuse_labels(folder, sequences.sequences)
    names = [each.name for each in sequences.sequences]
    folder.check_replaceable(names, OutputGuard([*sequences.files, weights_of(setup)]))
    _refuse_mixing(folder, record, names, force)
    sources = sources_of(sequences.sequences)
    done = set() if force else _finished(folder, sources)
    is_users = bool(spec_of(setup.tracker).target)  # only loading it tells whether it was edited
    if not (expected := [x for x in sequences.sequences if is_users or x.name not in done]):
        yield from (TrackingResult(name, RunStatus.KEPT) for name in names)
        return
    tracker, workload = RemoteTracker(setup, device), _workload(sequences, expected, setup, device)
    with closing(tracker), workers.start(tracker, replace(workload, writes=output)) as executor:
        # Wrong weights or code end it here, before anything is replaced.
        [files] = executor.map(_load, [setup.tracker], _unloadable)
        stale = None
        if stored := folder.read_record():
            now = files_to_compare(folder, stored, files)
            if stale := _why_stale(stored, record, now):
                done = set()
            else:
                folder.note_files(stored, setup, files := now)  # they may have been moved
        yield from (TrackingResult(name, RunStatus.KEPT) for name in names if name in done)
        if not (waiting := [each for each in sequences.sequences if each.name not in done]):
            return
        # All at once, or a resumed run would keep old results under the new record.
        others = _set_aside_others(folder, names, stale) if stale else None
        outdated = [x.name for x in waiting if force or stale or x.name in sources]
        kept = folder.clear(outdated, keep_results=not force)
        record = record.with_sources((stored.sources if stored else {}) | sources)
        folder.write_record(record, files)
        on_frames = on_progress if executor.is_here else None
        work = partial(_track, folder=folder, files=files, on_progress=on_frames)
        for result, loaded in executor.map(work, waiting, _give_up):
            if loaded.keys() - files.keys():  # it has imported more while it ran
                folder.write_record(record, files := loaded | files)
            name, notices = result.sequence, [others, result.notice]
            if stored and (old := kept.get(name)):
                why = stale or _why_again(stored.source_of(name), sources[name])
                notices.insert(1, _kept_notice(name, why, old))
            yield replace(result, notice=" ".join(filter(None, notices)) or None)
            others = None


def tracking_json(
    results: list[TrackingResult], setup: TrackerConfig, sequences: SequenceSet
) -> Figures:
    seconds = sum(x.seconds or 0 for x in results)
    rate = sum(x.frames or 0 for x in results) / seconds if seconds else None
    about = {"layout": sequences.layout or None, "notices": sequences.notices}
    return batch_json(results, tracker=setup.tracker, frames_per_second=rate, **about)


def _why_stale(stored: RunRecord, record: RunRecord, files: LoadedFiles) -> str | None:
    """Why the results of a user's tracker are not those that it would give now."""
    if stored.arguments_sha256 != record.arguments_sha256:
        return "is stale, since it was made with other arguments"
    if files and not stored.files:
        return "does not say which version of the tracker made it"
    now = {name: file.sha256 for name, file in files.items()}
    if edited := [name for name, digest in stored.files.items() if now.get(name, digest) != digest]:
        return f"is stale, since {first_and_more(edited)} changed"
    if missing := stored.files.keys() - now.keys():
        return f"was made with {first_and_more(missing)}, which may have changed"
    return None


def _set_aside_others(folder: RunFolder, names: list[str], why: str) -> str | None:
    """Sets aside the results of other sequences, so that the folder holds those of one version."""
    others = sorted(folder.sequences() - {*names, *map(storable_name, names)})
    kept = folder.clear(others, keep_results=True)
    return _kept_notice(first_and_more(kept), why, kept[min(kept)]) if kept else None


def _kept_notice(sequence: str, why: str, place: Path) -> str:
    return f"{sequence}: the earlier result {why}. It is kept as {place}."


def _finished(folder: RunFolder, sources: dict[str, RunSource]) -> set[str]:
    """The sequences whose result was made from what they now hold."""
    stored = folder.read_record()
    same = (name for name, now in sources.items() if stored and stored.source_of(name) == now)
    return {name for name in same if folder.result(name).exists()}


def _why_again(before: RunSource | None, now: RunSource) -> str:
    if before is None:
        return "does not say what it was made from"
    if before.digest == now.digest and before.orientation != now.orientation:
        return "was made from frames that were turned another way"
    return f"was made from another {'first box' if before.digest == now.digest else 'video'}"


def _workload(
    every: SequenceSet, waiting: list[Sequence], setup: TrackerConfig, device: str | None
) -> ModelWorkload:
    frames = sum(len(x.truth) if x.truth else 1000 for x in waiting)
    reads = [every.path, *([Path(setup.weights)] if setup.weights else [])]
    workload = ModelWorkload(len(waiting), frames / 100, 1000 * MEGABYTE, reads, threads=1)
    if setup.tracker == PUBLISHED:
        threads = model_threads(len(every.sequences))
        return replace(
            workload, seconds=frames, memory=2500 * MEGABYTE, threads=threads, device=device
        )
    if spec_of(setup.tracker).target:  # its needs are unknown, so only --workers adds any
        return replace(workload, seconds=0, threads=model_threads(1))
    return replace(workload, device=device) if device and setup.tracker == NANO else workload


def _load(tracker: RemoteTracker, _name: str) -> LoadedFiles:
    tracker.load()
    return dict(tracker.files)


def _unloadable(name: str, cause: str) -> NoReturn:
    raise SkyloupeError(f"{name} could not be loaded: {cause}")


def _track(
    tracker: RemoteTracker,
    sequence: Sequence,
    folder: RunFolder,
    files: LoadedFiles,
    on_progress: OnProgress | None,
) -> tuple[TrackingResult, LoadedFiles]:
    """Tracks one sequence, and again if the tracker's own process is killed."""
    for _ in range(ATTEMPTS):
        try:
            tracker.add_files(files)
            process = tracker.load().process
        except SkyloupeError as problem:
            result = TrackingResult.failed(sequence.name, problem)
            continue
        result = run_sequence(tracker, sequence, folder, _counter(on_progress))
        if result.outcome is RunStatus.WRITTEN or process.is_alive():
            break
    return result, tracker.files


def _give_up(sequence: Sequence, cause: str) -> tuple[TrackingResult, LoadedFiles]:
    problem = SkyloupeError(f"{sequence.recording.media}: {cause}")
    return TrackingResult.failed(sequence.name, problem), {}


def _counter(on_progress: OnProgress | None) -> OnFrameResults:
    done = 0

    def count(frame_results: list[FrameResult], total: int) -> None:
        nonlocal done
        done += len(frame_results)
        if on_progress:
            on_progress(done, total)

    return count


def _refuse_labels(folder: RunFolder, sequences: list[Sequence]) -> None:
    """Refuses a folder where a result would take the name and place of a text file of labels."""
    places = {
        folded(media.parent / f"{media.name if media.is_dir() else media.stem}.txt")
        for each in sequences
        if (media := each.recording.media)
    }
    places.update(folded(labels) for each in sequences if (labels := each.recording.labels))
    results = {folded(folder.result(each.name)): folder.result(each.name) for each in sequences}
    for parent in {result.parent for result in results.values()}:  # another set's videos too
        videos = (x for x in parent.glob("*.*") if x.suffix.lower() in VIDEO_SUFFIXES)
        places.update(folded(video.with_suffix(".txt")) for video in videos)
    if taken := sorted(results[place] for place in places.intersection(results)):
        raise SkyloupeError(
            f"{taken[0]}: a result here would pass for the labels. Choose another folder."
        )


def _refuse_mixing(folder: RunFolder, record: RunRecord, names: list[str], force: bool) -> None:
    """Refuses a folder that holds the results of another tracker, or of other settings."""
    if (stored := folder.read_record()) is None:
        return
    ours = set(map(folder.result, names))
    finished = folder.results()
    if finished and _identity(stored) != _identity(record) and not (force and finished <= ours):
        same = stored.setup.tracker == record.setup.tracker
        other = " with other weights or settings, or on the other camera" if same else ""
        remedy = ", or use --force to replace them" if finished <= ours else ""
        raise SkyloupeError(
            f"{folder.path}: holds results of {stored.setup.tracker}{other}. "
            f"Choose another folder{remedy}."
        )


def _identity(record: RunRecord) -> tuple[object, ...]:
    """What two runs must share to be in one folder. Weights count by their hash, not their path."""
    setup = record.setup
    return setup.tracker, setup.settings, record.weights_sha256, record.channel, record.restart
