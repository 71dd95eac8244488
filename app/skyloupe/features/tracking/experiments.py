"""Runs made in the window. Each is a new folder in the project, so that none replaces another."""

import re
from dataclasses import dataclass
from itertools import chain, count

from skyloupe.core.arguments import without_folders
from skyloupe.core.files import storable_name
from skyloupe.core.track import Rect
from skyloupe.core.tracking import LoadedFiles, TrackerConfig, TrackerSettings
from skyloupe.core.translation import tr, translatable
from skyloupe.core.windows import portable_path
from skyloupe.core.wording import shortened
from skyloupe.features.tracking.runner import StartPoint, first_box, record_of, sources_of
from skyloupe.features.tracking.runs import Run
from skyloupe.inference.trackers.catalogue import tracker_specs
from skyloupe.project.sequences.run_folder import FrameResult, Restart, RunFolder, RunRecord
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.sequence_set import SequenceSet

SETTING_TITLES = {
    "presence_threshold": translatable("Presence threshold"),
    "score_threshold": translatable("Score threshold"),
    "largest_factor": translatable("Largest factor"),
    "size_tolerance": translatable("Size tolerance"),
    "window": translatable("Hanning window"),
    "sra": translatable("Search region adjustment (SRA)"),
    "atm": translatable("Attention-to-mask (ATM)"),
    "whole_frame": translatable("Whole-frame search"),
    "camera_motion": translatable("Camera motion"),
}
_NAME_LENGTH = 36


@dataclass(frozen=True, slots=True)
class Experiment:
    project: SequenceSet
    setup: TrackerConfig
    sequences: list[Sequence]
    restart: Restart | None = None  # for a single sequence
    after: Run | None = None  # whose frames before the restart are kept

    def record(self) -> RunRecord:
        record = record_of(self.setup, self.project.channel, self.restart)
        return record.with_sources(sources_of(self.sequences, self.start_of))

    def create_folder(self, record: RunRecord, files: LoadedFiles) -> RunFolder:
        store, restart = self.project.store, self.restart
        stem = _run_name(self.setup) + (f" from {restart.frame}" if restart else "")
        names = chain([stem], (f"{stem} ({number})" for number in count(2)))
        with store.writing():
            path = next(store.runs / name for name in names if not (store.runs / name).exists())
            RunFolder(path).write_record(record, files)
        return RunFolder(path)

    def start_of(self, sequence: Sequence) -> StartPoint:
        if self.restart is None:
            return first_box(sequence, self.project.document(sequence).video.target()[0])
        frame, earlier = self.restart.frame - 1, []
        if self.after and (track := self.after.track):
            earlier = self.after.read_trace()
            earlier = earlier or [FrameResult(track.at(number)) for number in range(frame)]
        return StartPoint(frame, self.restart.box, earlier)


def _run_name(setup: TrackerConfig) -> str:
    """With the first arguments that fit, so that the leaderboard tells a class's runs apart."""
    words = [setup.tracker.rpartition(":")[2]]
    for name, text in setup.arguments.items():
        if len(" ".join([*words, word := f"{name}={without_folders(text)}"])) <= _NAME_LENGTH:
            words.append(word)
    return portable_path(" ".join(re.sub(r"[^\w.=-]", "_", word) for word in words).rstrip("."))


def restart_at(frame: int, box: Rect, after: Run | None, *, drawn: bool) -> Restart:
    if not (after and after.track and frame):
        return Restart(frame + 1, box, drawn, untracked=frame)
    earlier = after.record.restart.untracked if after.record and after.record.restart else 0
    untracked = min(frame, earlier + max(0, frame - len(after.track)))
    return Restart(frame + 1, box, drawn, storable_name(after.tracker.name), untracked)


def describe_record(record: RunRecord) -> str:
    """How a run differs from its tracker's usual one."""
    setup, restart = record.setup, record.restart
    name = tr("{tracker} with {weights}") if setup.weights else "{tracker}"
    parts = [name.format(tracker=setup.tracker, weights=record.weights_name)]
    if setup.settings and (spec := tracker_specs().get(setup.tracker)) and spec.defaults:
        parts += _differences(setup.settings, spec.defaults) or [tr("usual settings")]
    parts += [f"{name}={shortened(text, 40)}" for name, text in setup.arguments.items()]
    parts += [_describe_restart(restart)] if restart else []
    return tr("{message}.").format(message=tr("; ").join(parts))


def _describe_restart(restart: Restart) -> str:
    if restart.drawn and restart.after:
        text = tr("from a drawn box on frame {frame:,}, after {run}")
    elif restart.drawn:
        text = tr("from a drawn box on frame {frame:,}")
    elif restart.after:
        text = tr("from the truth on frame {frame:,}, after {run}")
    else:
        text = tr("from the truth on frame {frame:,}")
    return text.format(frame=restart.frame, run=restart.after)


def _differences(settings: TrackerSettings, usual: TrackerSettings) -> list[str]:
    return [
        _describe_setting(tr(title), getattr(settings, name))
        for name, title in SETTING_TITLES.items()
        if getattr(settings, name) != getattr(usual, name)
    ]


def _describe_setting(title: str, value: float) -> str:
    if isinstance(value, bool):
        return (tr("{setting} on") if value else tr("{setting} off")).format(setting=title)
    return f"{title} {value:g}"
