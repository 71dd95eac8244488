"""`skyloupe train segmenter`. Importing this module loads torch."""

import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_output
from skyloupe.features.training.driver import (
    TrainingCallback,
    check_output,
    checkpoint_of,
    minutes_of,
)
from skyloupe.features.training.segmenter.config import (
    SegmenterTrainConfig,
    TrainingRunRecord,
    run_file,
)
from skyloupe.features.training.segmenter.examples import Example, TrainingSource, gather
from skyloupe.features.training.segmenter.hold_out import hold_out
from skyloupe.features.training.segmenter.scaled_images import (
    held_out_score,
    read_images,
    viewing_for,
)
from skyloupe.inference.ranks import ALONE, Ranks
from skyloupe.inference.segmenters.messages import NETWORKS, SMALL_CROP, NetworkConfig, Viewing
from skyloupe.inference.segmenters.training import (
    SegmenterTrainer,
    TrainingImage,
    TrainPlan,
    TrainState,
)
from skyloupe.media.picture import sha256_of
from skyloupe.project import records

TRAIN_PIXELS = 300_000_000  # of 4 bytes each

_SCORED_PIXELS_PER_MINUTE = 1_000_000  # so that scoring stays a small part of any run
_MOST_SCORED_PIXELS = 30_000_000
_CHECKS = 8
_STEPS_PER_MINUTE = 150  # roughly, on a laptop
_FEW_IMAGES = 20


@dataclass(frozen=True, slots=True)
class TrainedSegmenter:
    network: str
    scale: float | None  # None for whole images
    steps: int
    minutes: float
    kept_step: int
    scores: dict[int, float]  # IoU on the held-out images, by step; empty if there are none
    trained_on: list[str]
    held_out: list[str]


def train_segmenter(
    data: TrainingSource,
    output: Path,
    config: SegmenterTrainConfig,
    callback: TrainingCallback,
    *,
    device: str | None = None,
    force: bool = False,
    ranks: Ranks = ALONE,
) -> TrainedSegmenter:
    """`output` holds the best weights so far. A stopped run goes on, unless `force` is set."""
    checkpoint, file = checkpoint_of(output), run_file(output)
    stopped = file.read() if checkpoint.exists() and not force else None
    check_output(output, config.weights, force or bool(stopped))
    examples, splits = gather(data, callback.notice, callback.reading)
    run = (
        _resumed(stopped, config, examples, splits, output)
        if stopped
        else _planned(config, examples, callback)
    )
    trainer = _trainer(config, run.viewing, device, ranks)

    minutes = minutes_of(config.minutes, config.steps)
    expected = min(minutes, (config.steps or math.inf) / _STEPS_PER_MINUTE)
    scored = int(min(expected * _SCORED_PIXELS_PER_MINUTE, _MOST_SCORED_PIXELS))

    def images(names: list[str], pixels: int) -> list[TrainingImage]:
        chosen = _named(examples, names)
        return read_images(chosen, run.viewing, pixels, callback.notice, callback.reading)

    train, held_out = images(run.train, TRAIN_PIXELS), []
    if ranks.leads:
        held_out = images(run.held_out, scored) if run.held_out else []
        write_output(file.path, records.encode(run))
        if force:
            checkpoint.unlink(missing_ok=True)
    cheap = run.viewing.side == SMALL_CROP or not trainer.on_cpu
    batch_size = config.batch_size or (16 if cheap else 8)
    identity, steps = _identity(config, run.train), config.steps or math.inf
    plan = TrainPlan(
        checkpoint, identity, steps, minutes, _CHECKS, score_start=bool(config.weights)
    )

    def save(state: TrainState) -> None:
        facts = {"steps": state.best_step, "batch_size": batch_size, "seed": config.seed}
        write_output(output, trainer.weights(facts | {"images": len(run.train)}))

    def on_step(state: TrainState) -> None:
        if ranks.leads and state.step in state.scores and state.step == state.best_step:
            save(state)
        callback.training(state)

    judge = partial(held_out_score, images=held_out) if held_out else None
    state = trainer.train(train, judge, batch_size, plan, on_step)
    if ranks.leads:
        save(state)
        for path in (checkpoint, file.path):
            path.unlink()
    outcome = state.step, state.seconds / 60, state.best_step, state.scores
    return TrainedSegmenter(
        trainer.design.network, run.viewing.scale, *outcome, run.train, run.held_out
    )


def _planned(
    config: SegmenterTrainConfig, examples: list[Example], callback: TrainingCallback
) -> TrainingRunRecord:
    train, held_out = ([x for x in examples if x.is_val is wanted] for wanted in (False, True))
    if not any(each.areas for each in held_out):
        train, held_out = hold_out(train, callback.notice, callback.reading)
    if (peopled := sum(bool(each.areas) for each in train)) < _FEW_IMAGES:
        callback.notice(f"With {len(held_out):,} held out, it has only {peopled} images of people.")
    whole = Viewing(None, NETWORKS[config.network].side)
    return TrainingRunRecord(
        version=records.FORMAT_VERSION,
        config=config,
        viewing=whole if config.whole_image else viewing_for(train, config.scale),
        train=[each.name for each in train],
        held_out=[each.name for each in held_out],
        sources={each.name: (sha256_of(each.path), each.masks_digest) for each in train},
    )


def _resumed(
    run: TrainingRunRecord,
    config: SegmenterTrainConfig,
    examples: list[Example],
    splits: dict[str, str],
    output: Path,
) -> TrainingRunRecord:
    """Annotating goes on between runs, so up to half of the images may have been touched up."""
    train = _named(examples, run.train)
    known = [(each, *run.sources[each.name]) for each in train if each.name in run.sources]
    redrawn = sum(each.masks_digest != masks for each, _, masks in known)
    if (
        _without_length(run.config) != _without_length(config)
        or 2 * (len(train) - redrawn) < len(run.train)
        or any(sha256_of(each.path) != picture for each, picture, _ in known)
        or any(splits.get(name, "train") != "train" for name in run.train)
        or any(splits.get(name) == "test" for name in run.held_out)
        or (run.held_out and not _named(examples, run.held_out))
    ):
        raise SkyloupeError(
            f"{checkpoint_of(output)}: left by a run with other data or options. "
            "Use --force to start again, or another output."
        )
    run.config = config
    return run


def _trainer(
    config: SegmenterTrainConfig, viewing: Viewing, device: str | None, ranks: Ranks
) -> SegmenterTrainer:
    design = NetworkConfig(
        config.network, config.backbone_name, viewing, viewing.side == SMALL_CROP
    )
    start = Path(config.weights) if config.weights else design
    trainer = SegmenterTrainer(
        start, device, pretrained=not config.from_scratch, seed=config.seed, ranks=ranks
    )
    trainer.view_with(viewing)
    return trainer


def _named(examples: list[Example], names: list[str]) -> list[Example]:
    wanted = set(names)
    return [each for each in examples if each.name in wanted]


def _identity(config: SegmenterTrainConfig, images: list[str]) -> str:
    """What a checkpoint was made from. Stored checkpoints hold this text, so its form is fixed."""
    options = repr(_without_length(config)).removeprefix(type(config).__name__)
    return f"(Recipe{options}, {images!r})"


def _without_length(config: SegmenterTrainConfig) -> SegmenterTrainConfig:
    """All but the length of the run, which may be changed on the way."""
    return replace(config, minutes=None, steps=None)
