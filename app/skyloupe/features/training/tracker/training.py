"""`skyloupe train tracker`. Importing this module loads torch."""

import hashlib
import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_output
from skyloupe.core.tracking import Setup
from skyloupe.core.wording import first_and_more
from skyloupe.features.training.driver import (
    Watcher,
    check_minutes,
    check_output,
    checkpoint_of,
    minutes_of,
)
from skyloupe.features.training.tracker.data import Labelled, Pool, read_stills
from skyloupe.features.training.tracker.split import (
    Notice,
    background_files,
    hold_out,
    train_and_val,
)
from skyloupe.features.training.tracker.validation import held_out_score
from skyloupe.inference.ranks import ALONE, Ranks
from skyloupe.inference.trackers.catalogue import NANO, PUBLISHED, weights_of
from skyloupe.inference.trackers.training import Material, Plan, Trainer
from skyloupe.media.picture import sha256_of
from skyloupe.project.sequences.sequence_set import Sequence, SequenceSet

_LONGEST_TRIAL = 300  # frames
_MOST_CHECKS = 6
_STEPS_PER_MINUTE = 200  # of the small network, roughly, on a laptop


@dataclass(frozen=True, slots=True)
class Recipe:
    setup: Setup
    from_scratch: bool = False
    minutes: float | None = None
    steps: int | None = None
    batch_size: int | None = None
    seed: int = 0
    backgrounds: Path | None = None
    by_split: bool = True


@dataclass(frozen=True, slots=True)
class Trained:
    steps: int
    minutes: float
    kept_step: int  # 0 if none did better than the starting weights
    scores: dict[int, float]  # state accuracy on the held-out sequences, by step
    trained_on: list[str]
    held_out: list[str]


def train_tracker(
    sequences: SequenceSet,
    output: Path,
    recipe: Recipe,
    watcher: Watcher,
    *,
    device: str | None = None,
    force: bool = False,
    ranks: Ranks = ALONE,
) -> Trained:
    """Goes on from a checkpoint beside `output`, unless `force` is set."""
    _check(recipe, output, force)
    small = recipe.setup.tracker == NANO
    trainer = Trainer(
        recipe.setup, device, fresh=recipe.from_scratch, seed=recipe.seed, ranks=ranks
    )
    stills = []
    if folder := recipe.backgrounds:
        stills = read_stills(background_files(folder, watcher.notice, by_split=recipe.by_split))
    train, held_out = _choose(sequences, recipe.by_split, watcher.notice)
    if not held_out:
        watcher.notice("With one sequence none can be held out, so the last weights are kept.")
    if not small and trainer.on_cpu:
        watcher.notice(f"{PUBLISHED} learns a few pairs a minute on a CPU. It wants a GPU.")
    batch_size = recipe.batch_size or (32 if small else 2 if trainer.on_cpu else 16)

    minutes = minutes_of(recipe.minutes, recipe.steps)
    expected = min(minutes, (recipe.steps or math.inf) / _STEPS_PER_MINUTE)
    # Scoring stays a small part of the run, however short that is.
    frames = expected * (300 if small or not trainer.on_cpu else 1) / max(1, len(held_out))
    length = int(min(max(frames, 3), _LONGEST_TRIAL))
    score = partial(held_out_score, held_out=held_out, length=length) if held_out else None
    plan = Plan(
        checkpoint_of(output),
        _identity(recipe, batch_size, train, held_out, stills),
        recipe.steps or math.inf,
        minutes,
        checks=int(min(max(expected / 3, 1), _MOST_CHECKS)),
        score_start=not recipe.from_scratch,
    )
    if force and ranks.leads:
        plan.checkpoint.unlink(missing_ok=True)
    pool = Pool(train, recipe.seed, grey=small, on_progress=watcher.reading)
    state = trainer.train(Material(pool.clips, stills, score), batch_size, plan, watcher.training)

    train_names, held_names = ([x.sequence.name for x in part] for part in (train, held_out))
    facts = {"steps": state.best_step, "batch_size": batch_size, "seed": recipe.seed}
    if ranks.leads:
        write_output(output, trainer.weights(facts | {"sequences": len(train)}))
        plan.checkpoint.unlink()
    return Trained(
        state.step, state.seconds / 60, state.best_step, state.scores, train_names, held_names
    )


def _check(recipe: Recipe, output: Path, force: bool) -> None:
    tracker = recipe.setup.tracker
    if tracker not in (NANO, PUBLISHED):
        raise SkyloupeError(f"{tracker} cannot be trained. Choose {NANO} or {PUBLISHED}.")
    if recipe.from_scratch and recipe.setup.weights:
        raise SkyloupeError(f"Only {NANO} can start from scratch, and then it takes no weights.")
    if recipe.backgrounds and tracker != NANO:
        raise SkyloupeError(f"Only {NANO} trains on generated scenes, and takes backgrounds.")
    check_minutes(recipe.minutes)
    check_output(output, weights_of(recipe.setup), force)


def _choose(
    sequences: SequenceSet, by_split: bool, notice: Notice
) -> tuple[list[Labelled], list[Labelled]]:
    """Those to train on, and those to choose the checkpoint by."""
    train, val = train_and_val(sequences, notice) if by_split else (sequences.sequences, [])
    usable, problems = _usable(train)
    if not usable:
        raise SkyloupeError(f"{sequences.path}: nothing to train on. {first_and_more(problems)}.")
    usable_val, val_problems = _usable(val)
    for text in problems + val_problems:
        notice(f"Left out: {text}")
    return hold_out(usable, usable_val)


def _usable(sequences: list[Sequence]) -> tuple[list[Labelled], list[str]]:
    usable, problems = [], []
    for sequence in sequences:
        try:
            usable.append(Labelled.of(sequence))
        except SkyloupeError as problem:
            problems.append(str(problem))
    return usable, problems


def _identity(
    recipe: Recipe,
    batch_size: int,
    train: list[Labelled],
    held_out: list[Labelled],
    stills: list[NDArray[Any]],
) -> str:
    """All but the length of the run, which may be changed on the way."""
    weights = None if recipe.from_scratch else weights_of(recipe.setup)
    options = recipe.setup.tracker, weights and sha256_of(weights), batch_size, recipe.seed
    footage = [[each.sequence.content.get() for each in part] for part in (train, held_out)]
    digest = hashlib.sha256(repr((options, footage)).encode())
    for values in (*(each.truth.boxes for each in train + held_out), *stills):
        digest.update(values.tobytes())
    return digest.hexdigest()
