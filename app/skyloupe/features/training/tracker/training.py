"""`skyloupe train tracker`. Importing this module loads torch."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_output
from skyloupe.core.tracking import TrackerConfig
from skyloupe.core.wording import first_and_more
from skyloupe.features.training.driver import (
    TrainingCallback,
    check_minutes,
    check_output,
    checkpoint_of,
    minutes_of,
)
from skyloupe.features.training.tracker.data import ClipPool, LabelledSequence, read_stills
from skyloupe.features.training.tracker.split import (
    Notice,
    background_files,
    hold_out,
    train_and_val,
)
from skyloupe.features.training.tracker.validation import held_out_score
from skyloupe.inference.ranks import ALONE, Ranks
from skyloupe.inference.trackers.catalogue import NANO, PUBLISHED, weights_of
from skyloupe.inference.trackers.training import TrackerTrainer, TrackerTrainingData, TrainPlan
from skyloupe.media.picture import sha256_of
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.project.sequences.video_document import VideoDocument

_LONGEST_TRIAL = 300  # frames
_MOST_CHECKS = 6
_STEPS_PER_MINUTE = 200  # of the small network, roughly, on a laptop


@dataclass(frozen=True, slots=True)
class TrackerTrainConfig:
    setup: TrackerConfig
    from_scratch: bool = False
    minutes: float | None = None
    steps: int | None = None
    batch_size: int | None = None
    seed: int = 0
    backgrounds: Path | None = None
    by_split: bool = True


@dataclass(frozen=True, slots=True)
class TrainedTracker:
    steps: int
    minutes: float
    kept_step: int  # 0 if none did better than the starting weights
    scores: dict[int, float]  # state accuracy on the held-out sequences, by step
    trained_on: list[str]
    held_out: list[str]


def train_tracker(
    sequences: SequenceSet,
    output: Path,
    config: TrackerTrainConfig,
    callback: TrainingCallback,
    *,
    device: str | None = None,
    force: bool = False,
    ranks: Ranks = ALONE,
) -> TrainedTracker:
    """Goes on from a checkpoint beside `output`, unless `force` is set."""
    _check(config, output, force)
    small = config.setup.tracker == NANO
    trainer = TrackerTrainer(
        config.setup, device, fresh=config.from_scratch, seed=config.seed, ranks=ranks
    )
    stills = []
    if folder := config.backgrounds:
        stills = read_stills(background_files(folder, callback.notice, by_split=config.by_split))
    train, held_out = _choose(sequences, config.by_split, callback.notice)
    if not held_out:
        callback.notice("With one sequence none can be held out, so the last weights are kept.")
    if not small and trainer.on_cpu:
        callback.notice(f"{PUBLISHED} learns a few pairs a minute on a CPU. It wants a GPU.")
    batch_size = config.batch_size or (32 if small else 2 if trainer.on_cpu else 16)

    minutes = minutes_of(config.minutes, config.steps)
    expected = min(minutes, (config.steps or math.inf) / _STEPS_PER_MINUTE)
    # Scoring stays a small part of the run, however short that is.
    frames = expected * (300 if small or not trainer.on_cpu else 1) / max(1, len(held_out))
    length = int(min(max(frames, 3), _LONGEST_TRIAL))
    score = partial(held_out_score, held_out=held_out, length=length) if held_out else None
    plan = TrainPlan(
        checkpoint_of(output),
        _identity(config, batch_size, train, held_out, stills),
        config.steps or math.inf,
        minutes,
        checks=int(min(max(expected / 3, 1), _MOST_CHECKS)),
        score_start=not config.from_scratch,
    )
    if force and ranks.leads:
        plan.checkpoint.unlink(missing_ok=True)
    pool = ClipPool(train, config.seed, grey=small, on_progress=callback.reading)
    state = trainer.train(
        TrackerTrainingData(pool.clips, stills, score), batch_size, plan, callback.training
    )

    train_names, held_names = ([x.sequence.name for x in part] for part in (train, held_out))
    facts = {"steps": state.best_step, "batch_size": batch_size, "seed": config.seed}
    if ranks.leads:
        write_output(output, trainer.weights(facts | {"sequences": len(train)}))
        plan.checkpoint.unlink()
    return TrainedTracker(
        state.step, state.seconds / 60, state.best_step, state.scores, train_names, held_names
    )


def _check(config: TrackerTrainConfig, output: Path, force: bool) -> None:
    tracker = config.setup.tracker
    if tracker not in (NANO, PUBLISHED):
        raise SkyloupeError(f"{tracker} cannot be trained. Choose {NANO} or {PUBLISHED}.")
    if config.from_scratch and config.setup.weights:
        raise SkyloupeError(f"Only {NANO} can start from scratch, and then it takes no weights.")
    if config.backgrounds and tracker != NANO:
        raise SkyloupeError(f"Only {NANO} trains on generated scenes, and takes backgrounds.")
    check_minutes(config.minutes)
    check_output(output, weights_of(config.setup), force)


def _choose(
    sequences: SequenceSet, by_split: bool, notice: Notice
) -> tuple[list[LabelledSequence], list[LabelledSequence]]:
    """Those to train on, and those to choose the checkpoint by."""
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
    """All but the length of the run, which may be changed on the way."""
    weights = None if config.from_scratch else weights_of(config.setup)
    options = config.setup.tracker, weights and sha256_of(weights), batch_size, config.seed
    footage = [[each.sequence.content.get() for each in part] for part in (train, held_out)]
    digest = hashlib.sha256(repr((options, footage)).encode())
    for values in (*(each.truth.boxes for each in train + held_out), *stills):
        digest.update(values.tobytes())
    return digest.hexdigest()
