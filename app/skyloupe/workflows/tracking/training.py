"""`skyloupe train tracker`. Importing this module loads torch."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_output
from skyloupe.core.tracking import Setup
from skyloupe.core.wording import first_and_more
from skyloupe.inference.ranks import ALONE, Ranks
from skyloupe.inference.trackers.catalogue import NANO, PUBLISHED, weights_of
from skyloupe.inference.trackers.training import Material, Plan, Trainer
from skyloupe.media.picture import sha256_of
from skyloupe.workflows.tracking.material import Labelled, Pool, read_stills
from skyloupe.workflows.tracking.trial import held_out_score
from skyloupe.workflows.tracks.sequences import SequenceSet
from skyloupe.workflows.training import (
    Watcher,
    check_minutes,
    check_output,
    checkpoint_of,
    minutes_of,
)

_HELD_OUT_EVERY, _MOST_HELD_OUT = 8, 12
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
    stills = read_stills(recipe.backgrounds) if recipe.backgrounds else []
    taught, held_out = _split(_usable(sequences, watcher.notice))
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
        _identity(recipe, batch_size, [*taught, *held_out]),
        recipe.steps or math.inf,
        minutes,
        checks=int(min(max(expected / 3, 1), _MOST_CHECKS)),
        score_start=not recipe.from_scratch,
    )
    if force and ranks.leads:
        plan.checkpoint.unlink(missing_ok=True)
    pool = Pool(taught, recipe.seed, grey=small, on_progress=watcher.reading)
    state = trainer.train(Material(pool.clips, stills, score), batch_size, plan, watcher.training)

    taught_names, held_names = ([x.sequence.name for x in part] for part in (taught, held_out))
    facts = {"steps": state.best_step, "batch_size": batch_size, "seed": recipe.seed}
    if ranks.leads:
        write_output(output, trainer.weights(facts | {"sequences": len(taught)}))
        plan.checkpoint.unlink()
    return Trained(
        state.step, state.seconds / 60, state.best_step, state.scores, taught_names, held_names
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
    check_output(output, force)


def _usable(sequences: SequenceSet, notice: Callable[[str], None]) -> list[Labelled]:
    usable, problems = [], []
    for sequence in sequences.sequences:
        try:
            usable.append(Labelled.of(sequence))
        except SkyloupeError as problem:
            problems.append(str(problem))
    if not usable:
        raise SkyloupeError(f"{sequences.path}: nothing to train on. {first_and_more(problems)}.")
    for text in problems:
        notice(f"Left out: {text}")
    return usable


def _split(usable: list[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """Those to train on, and those to choose the checkpoint by."""
    every = max(_HELD_OUT_EVERY, math.ceil(len(usable) / _MOST_HELD_OUT))
    held_out = usable[every // 2 :: every] or usable[1:][-1:]
    return [each for each in usable if each not in held_out], held_out


def _identity(recipe: Recipe, batch_size: int, labelled: list[Labelled]) -> str:
    """All but the length of the run, which may be changed on the way."""
    weights = None if recipe.from_scratch else weights_of(recipe.setup)
    options = recipe.setup.tracker, weights and sha256_of(weights), batch_size, recipe.seed
    digest = hashlib.sha256(repr((*options, bool(recipe.backgrounds))).encode())
    for each in labelled:
        digest.update(each.truth.boxes.tobytes())
    return digest.hexdigest()
