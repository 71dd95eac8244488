"""`skyloupe train segmenter`. Importing this module loads torch."""

import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_output
from skyloupe.features.training.driver import Watcher, check_output, checkpoint_of, minutes_of
from skyloupe.features.training.segmenter.config import Recipe, RunRecord, run_file
from skyloupe.features.training.segmenter.examples import Data, Example, gather
from skyloupe.features.training.segmenter.hold_out import hold_out
from skyloupe.features.training.segmenter.scaled_images import (
    held_out_score,
    read_sheets,
    viewing_for,
)
from skyloupe.inference.ranks import ALONE, Ranks
from skyloupe.inference.segmenters.messages import NETWORKS, SMALL_CROP, Design, Viewing
from skyloupe.inference.segmenters.training import Plan, Sheet, State, Trainer
from skyloupe.media.picture import sha256_of
from skyloupe.project import records

TAUGHT_PIXELS = 300_000_000  # of 4 bytes each

_SCORED_PIXELS_PER_MINUTE = 1_000_000  # so that scoring stays a small part of any run
_MOST_SCORED_PIXELS = 30_000_000
_CHECKS = 8
_STEPS_PER_MINUTE = 150  # roughly, on a laptop
_FEW_IMAGES = 20


@dataclass(frozen=True, slots=True)
class Trained:
    network: str
    scale: float | None  # None for whole images
    steps: int
    minutes: float
    kept_step: int
    scores: dict[int, float]  # IoU on the held-out images, by step; empty if there are none
    trained_on: list[str]
    held_out: list[str]


def train_segmenter(
    data: Data,
    output: Path,
    recipe: Recipe,
    watcher: Watcher,
    *,
    device: str | None = None,
    force: bool = False,
    ranks: Ranks = ALONE,
) -> Trained:
    """`output` holds the best weights so far. A stopped run goes on, unless `force` is set."""
    checkpoint, file = checkpoint_of(output), run_file(output)
    stopped = file.read() if checkpoint.exists() and not force else None
    check_output(output, recipe.weights, force or bool(stopped))
    examples, splits = gather(data, watcher.notice, watcher.reading)
    run = (
        _resumed(stopped, recipe, examples, splits, output)
        if stopped
        else _planned(recipe, examples, watcher)
    )
    trainer = _trainer(recipe, run.viewing, device, ranks)

    minutes = minutes_of(recipe.minutes, recipe.steps)
    expected = min(minutes, (recipe.steps or math.inf) / _STEPS_PER_MINUTE)
    scored = int(min(expected * _SCORED_PIXELS_PER_MINUTE, _MOST_SCORED_PIXELS))

    def sheets(names: list[str], pixels: int) -> list[Sheet]:
        chosen = _named(examples, names)
        return read_sheets(chosen, run.viewing, pixels, watcher.notice, watcher.reading)

    taught, held_out = sheets(run.taught, TAUGHT_PIXELS), []
    if ranks.leads:
        held_out = sheets(run.held_out, scored) if run.held_out else []
        write_output(file.path, records.encode(run))
        if force:
            checkpoint.unlink(missing_ok=True)
    cheap = run.viewing.side == SMALL_CROP or not trainer.on_cpu
    batch_size = recipe.batch_size or (16 if cheap else 8)
    identity, steps = repr((_essence(recipe), run.taught)), recipe.steps or math.inf
    plan = Plan(checkpoint, identity, steps, minutes, _CHECKS, score_start=bool(recipe.weights))

    def save(state: State) -> None:
        facts = {"steps": state.best_step, "batch_size": batch_size, "seed": recipe.seed}
        write_output(output, trainer.weights(facts | {"images": len(run.taught)}))

    def on_step(state: State) -> None:
        if ranks.leads and state.step in state.scores and state.step == state.best_step:
            save(state)
        watcher.training(state)

    judge = partial(held_out_score, sheets=held_out) if held_out else None
    state = trainer.train(taught, judge, batch_size, plan, on_step)
    if ranks.leads:
        save(state)
        for path in (checkpoint, file.path):
            path.unlink()
    outcome = state.step, state.seconds / 60, state.best_step, state.scores
    return Trained(trainer.design.network, run.viewing.scale, *outcome, run.taught, run.held_out)


def _planned(recipe: Recipe, examples: list[Example], watcher: Watcher) -> RunRecord:
    taught, held_out = ([x for x in examples if x.is_val is wanted] for wanted in (False, True))
    if not any(each.areas for each in held_out):
        taught, held_out = hold_out(taught, watcher.notice, watcher.reading)
    if (peopled := sum(bool(each.areas) for each in taught)) < _FEW_IMAGES:
        watcher.notice(f"With {len(held_out):,} held out, it has only {peopled} images of people.")
    whole = Viewing(None, NETWORKS[recipe.network].side)
    return RunRecord(
        version=records.FORMAT_VERSION,
        recipe=recipe,
        viewing=whole if recipe.whole_image else viewing_for(taught, recipe.scale),
        taught=[each.name for each in taught],
        held_out=[each.name for each in held_out],
        sources={each.name: (sha256_of(each.path), each.masks_digest) for each in taught},
    )


def _resumed(
    run: RunRecord, recipe: Recipe, examples: list[Example], splits: dict[str, str], output: Path
) -> RunRecord:
    """Annotating goes on between runs, so up to half of the images may have been touched up."""
    taught = _named(examples, run.taught)
    known = [(each, *run.sources[each.name]) for each in taught if each.name in run.sources]
    redrawn = sum(each.masks_digest != masks for each, _, masks in known)
    if (
        _essence(run.recipe) != _essence(recipe)
        or 2 * (len(taught) - redrawn) < len(run.taught)
        or any(sha256_of(each.path) != picture for each, picture, _ in known)
        or any(splits.get(name, "train") != "train" for name in run.taught)
        or any(splits.get(name) == "test" for name in run.held_out)
        or (run.held_out and not _named(examples, run.held_out))
    ):
        raise SkyloupeError(
            f"{checkpoint_of(output)}: left by a run with other data or options. "
            "Use --force to start again, or another output."
        )
    run.recipe = recipe
    return run


def _trainer(recipe: Recipe, viewing: Viewing, device: str | None, ranks: Ranks) -> Trainer:
    design = Design(recipe.network, recipe.backbone_name, viewing, viewing.side == SMALL_CROP)
    start = Path(recipe.weights) if recipe.weights else design
    trainer = Trainer(
        start, device, pretrained=not recipe.from_scratch, seed=recipe.seed, ranks=ranks
    )
    trainer.view_with(viewing)
    return trainer


def _named(examples: list[Example], names: list[str]) -> list[Example]:
    wanted = set(names)
    return [each for each in examples if each.name in wanted]


def _essence(recipe: Recipe) -> Recipe:
    """All but the length of the run, which may be changed on the way."""
    return replace(recipe, minutes=None, steps=None)
