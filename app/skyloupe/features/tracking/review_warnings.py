"""What the reader of trackers' scores must be told, so that the scores do not mislead."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from skyloupe.core.places import with_place
from skyloupe.core.translation import tr, tr_n
from skyloupe.core.wording import first_and_more, joined
from skyloupe.features.tracking.provenance import edited_files
from skyloupe.features.tracking.runs import Run, ScoringRules
from skyloupe.features.tracking.trackers import TrackerResults
from skyloupe.project.sequences.run_folder import RunFolder, RunRecord
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.sequence_set import SequenceSet

Runs = Mapping[TrackerResults, Mapping[Sequence, Run]]


def find_stale(runs: Runs) -> dict[TrackerResults, list[str]]:
    """The files of each tracker that were edited after its run."""
    return {
        tracker: edited
        for tracker, own in runs.items()
        if (record := next(iter(own.values())).record)
        and (edited := edited_files(RunFolder(tracker.folder), record))
    }


def warnings_on(
    truth: SequenceSet, rules: ScoringRules, runs: Runs, stale: Mapping[TrackerResults, list[str]]
) -> Iterator[str]:
    text = tr("{tracker} is stale: {files} changed after it ran. Run the tracker again.")
    yield from (text.format(tracker=x.name, files=first_and_more(y)) for x, y in stale.items())
    if changed := corrected_sequences(truth, rules):
        yield tr_n(
            "The truth has your corrections to {count:,} sequence. These are not the benchmark's "
            "figures.",
            "The truth has your corrections to {count:,} sequences. These are not the benchmark's "
            "figures.",
            len(changed),
        ).format(count=len(changed))
    if not have_same_sequences(runs):
        yield tr("The trackers were not all scored on the same sequences. Compare with care.")
    for tracker, own in runs.items():
        if record := next(iter(own.values())).record:
            yield from _warnings_on_run(tracker.name, record, own.values(), truth)
    if 0 < len(trained := [x.name for x in runs if x.trained]) < len(runs):
        yield tr(
            "Trained on this benchmark: {trackers}. The others were not, so the comparison is not "
            "like for like."
        ).format(trackers=joined(trained))


def _warnings_on_run(
    name: str, record: RunRecord, runs: Iterable[Run], truth: SequenceSet
) -> Iterator[str]:
    if (restart := record.restart) and restart.frame > 1:
        yield tr(
            "{tracker} was given a box on frame {frame:,}. Its figures are not those of one pass."
        ).format(tracker=name, frame=restart.frame)
        if restart.untracked:
            yield tr_n(
                "{tracker} counts as absent on {count:,} earlier frame, which no tracker had "
                "reached.",
                "{tracker} counts as absent on {count:,} earlier frames, which no tracker had "
                "reached.",
                restart.untracked,
            ).format(tracker=name, count=restart.untracked)
    if partial := [run.sequence.name for run in runs if run.track and not run.path]:
        text = tr("{tracker} has not reached the end of {sequences}, so has no score there.")
        yield text.format(tracker=name, sequences=first_and_more(partial))
    if record.channel != truth.channel:
        text = tr("{tracker} was run on the {camera} camera, not on this one.")
        yield text.format(tracker=name, camera=tr(record.channel))


def corrected_sequences(truth: SequenceSet, rules: ScoringRules) -> list[Sequence]:
    """The sequences that are scored against something other than their labels."""
    return [x for x in truth.sequences if rules.corrected and truth.document(x).is_corrected]


def doubts_on(runs: Runs) -> Iterator[str]:
    """Each likely mistake in a tracker's files, once, with the files that have it."""
    for own in runs.values():
        files = defaultdict(list)
        for run in own.values():
            for doubt in run.warnings:
                files[doubt].append(str(run.path))
        yield from (with_place(first_and_more(paths), doubt) for doubt, paths in files.items())


def have_same_sequences(runs: Runs) -> bool:
    return len({frozenset(x for x, run in own.items() if run.score) for own in runs.values()}) < 2
