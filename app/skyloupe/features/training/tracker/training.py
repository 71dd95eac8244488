"""`skyloupe train tracker`. Importing this module loads torch."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.tracking import TrackerConfig
from skyloupe.core.wording import first_and_more
from skyloupe.features.training.config import TrainConfig, TrainResult, check_output
from skyloupe.features.training.driver import TrainingCallback, TrainingJob, train_with_cpu_fallback
from skyloupe.features.training.tracker.data import ClipPool, LabelledSequence, read_stills
from skyloupe.features.training.tracker.split import (
    Notice,
    background_files,
    hold_out,
    train_and_val,
)
from skyloupe.features.training.tracker.validation import held_out_score
from skyloupe.inference.trackers.catalogue import NANO, PUBLISHED, weights_of
from skyloupe.inference.trackers.training import (
    PairSource,
    as_tracker,
    network_to_train,
    serialised,
    tracker_task,
)
from skyloupe.inference.training import SINGLE_PROCESS, Ranks, device_of
from skyloupe.media.picture import sha256_of
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.project.sequences.video_document import VideoDocument

_LONGEST_VALIDATION = 300  # frames
_MOST_CHECKS = 6
_STEPS_PER_MINUTE = 200  # of the small network, roughly, on a laptop


@dataclass(frozen=True)
class TrackerTrainConfig(TrainConfig):
    setup: TrackerConfig
    backgrounds: Path | None = None
    by_split: bool = True

    def __post_init__(self) -> None:
        tracker = self.setup.tracker
        if tracker not in (NANO, PUBLISHED):
            raise SkyloupeError(f"{tracker} cannot be trained. Choose {NANO} or {PUBLISHED}.")
        if self.from_scratch and self.setup.weights:
            raise SkyloupeError(
                f"Only {NANO} can start from scratch, and then it takes no weights."
            )
        if self.backgrounds and tracker != NANO:
            raise SkyloupeError(f"Only {NANO} trains on generated scenes, and takes backgrounds.")
        super().__post_init__()


def train_tracker(
    sequences: SequenceSet,
    output: Path,
    config: TrackerTrainConfig,
    callback: TrainingCallback,
    *,
    device: str | None = None,
    force: bool = False,
    ranks: Ranks = SINGLE_PROCESS,
) -> TrainResult:
    """Trains a tracker. It goes on from a checkpoint beside `output`, unless `force` is set."""

    def attempt(used: str | None, force: bool) -> TrainResult:
        return _train(sequences, output, config, callback, ranks, used, force, used != device)

    return train_with_cpu_fallback(attempt, output, device, force, ranks)


def _train(
    sequences: SequenceSet,
    output: Path,
    config: TrackerTrainConfig,
    callback: TrainingCallback,
    ranks: Ranks,
    device: str | None,
    force: bool,
    has_left_gpu: bool,
) -> TrainResult:
    setup, fresh, seed = config.setup, config.from_scratch, config.seed
    check_output(output, weights_of(setup), force)
    # Loaded first, so that a wrong file is refused before any video is read.
    net = network_to_train(setup, device, ranks, fresh=fresh, seed=seed)
    small, on_cpu = setup.tracker == NANO, device_of(net).type == "cpu"
    stills = []
    if folder := config.backgrounds:
        stills = read_stills(background_files(folder, callback.notice, by_split=config.by_split))
    train, held_out = _choose(sequences, config.by_split, callback.notice)
    if not held_out:
        callback.notice("With one sequence none can be held out, so the last weights are kept.")
    if not small and on_cpu:
        callback.notice(f"{PUBLISHED} learns a few pairs a minute on a CPU. It wants a GPU.")
    # A checkpoint holds its batch size, so a run that began on a GPU keeps that.
    batch_size = config.batch_size or (32 if small else 2 if on_cpu and not has_left_gpu else 16)

    # Scoring stays a small part of the run, however short that is.
    expected = config.expected_minutes(_STEPS_PER_MINUTE)
    frames = expected * (300 if small or not on_cpu else 1) / max(1, len(held_out))
    length = int(min(max(frames, 3), _LONGEST_VALIDATION))
    score = (lambda: held_out_score(as_tracker(net, setup), held_out, length)) if held_out else None
    pool = ClipPool(train, seed, grey=small, on_progress=callback.reading)
    return TrainingJob(
        tracker_task(net, PairSource(pool.clips, stills, batch_size, seed), score, fresh=fresh),
        lambda metadata: serialised(net, {"network": setup.tracker, **metadata}),
        {"batch_size": batch_size, "seed": seed, "sequences": len(train)},
        [each.sequence.name for each in train],
        [each.sequence.name for each in held_out],
        identity=_identity(config, batch_size, train, held_out, stills),
        checks=int(min(max(expected / 3, 1), _MOST_CHECKS)),
        score_start=not fresh,
    ).run(output, config, callback, force, ranks)


def _choose(
    sequences: SequenceSet, by_split: bool, notice: Notice
) -> tuple[list[LabelledSequence], list[LabelledSequence]]:
    """The training sequences, and the validation sequences that choose the checkpoint."""
    train, val = train_and_val(sequences, notice) if by_split else (sequences.sequences, [])
    usable, problems = _usable(map(sequences.document, train))
    if not usable:
        raise SkyloupeError(f"{sequences.path}: nothing to train on. {first_and_more(problems)}.")
    usable_val, val_problems = _usable(map(sequences.document, val))
    for text in problems + val_problems:
        notice(f"Left out: {text}")
    return hold_out(usable, usable_val)


def _usable(documents: Iterable[VideoDocument]) -> tuple[list[LabelledSequence], list[str]]:
    usable, problems = [], []
    for document in documents:
        try:
            usable.append(LabelledSequence.of(document))
        except SkyloupeError as problem:
            problems.append(str(problem))
    return usable, problems


def _identity(
    config: TrackerTrainConfig,
    batch_size: int,
    train: list[LabelledSequence],
    held_out: list[LabelledSequence],
    stills: list[NDArray[Any]],
) -> str:
    """A hash of the data and of the options that a resumed run must keep."""
    weights = None if config.from_scratch else weights_of(config.setup)
    options = config.setup.tracker, weights and sha256_of(weights), batch_size, config.seed
    footage = [[each.sequence.content.get() for each in part] for part in (train, held_out)]
    digest = hashlib.sha256(repr((options, footage)).encode())
    for values in (*(each.truth.boxes for each in train + held_out), *stills):
        digest.update(values.tobytes())
    return digest.hexdigest()
