"""`skyloupe train segmenter`. Importing this module loads torch."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import discard, write_output
from skyloupe.core.progress import on_every_core
from skyloupe.core.translation import tr
from skyloupe.features.detection.image_keys import image_keys
from skyloupe.features.training.config import TrainResult, check_output, checkpoint_of
from skyloupe.features.training.driver import TrainingCallback, TrainingJob, train_with_cpu_fallback
from skyloupe.features.training.segmenter.config import (
    AUTO,
    SegmenterTrainConfig,
    TrainingRunRecord,
    run_file,
)
from skyloupe.features.training.segmenter.defaults import describe_choice, viewing_for, with_network
from skyloupe.features.training.segmenter.examples import Example, TrainingSource, gather
from skyloupe.features.training.segmenter.hold_out import hold_out
from skyloupe.features.training.segmenter.scaled_images import (
    held_out_score,
    read_images,
    read_sample,
)
from skyloupe.inference.segmenters.backbone_weights import fetch_listed_backbone
from skyloupe.inference.segmenters.messages import (
    DEFAULT_NETWORK,
    DINO_NETWORK,
    NETWORKS,
    PAPER_NETWORKS,
    PAPERS,
    SMALL_CROP,
    NetworkConfig,
)
from skyloupe.inference.segmenters.training import (
    as_predictor,
    network_to_train,
    paper_task,
    segmenter_task,
)
from skyloupe.inference.segmenters.training_record import TRAINING_IMAGES, read_training_images
from skyloupe.inference.training import SINGLE_PROCESS, Ranks, device_of
from skyloupe.media.frame_origin import read_origin
from skyloupe.media.picture import read_fingerprint, sha256_of
from skyloupe.project import records

TRAIN_PIXELS = 300_000_000  # that are held in memory, of 4 bytes each

_SCORED_PIXELS_PER_MINUTE = 1_000_000  # so that scoring stays a small part of any run
_MOST_SCORED_PIXELS = 30_000_000
_CHECKS = 8
_STEPS_PER_MINUTE = 150  # roughly, on a laptop
_FEW_IMAGES = 20


@dataclass(frozen=True)
class TrainedSegmenter(TrainResult):
    network: str
    scale: float | None  # None for whole images


def train_segmenter(
    data: TrainingSource,
    output: Path,
    config: SegmenterTrainConfig,
    callback: TrainingCallback,
    *,
    device: str | None = None,
    force: bool = False,
    ranks: Ranks = SINGLE_PROCESS,
) -> TrainedSegmenter:
    """Trains a segmenter, keeping its best weights in `output`. `force` ignores a checkpoint."""
    attempt = partial(_train, data, output, config, callback, ranks)
    return train_with_cpu_fallback(attempt, output, device, force, ranks)


def fetch_backbone(config: SegmenterTrainConfig) -> None:
    """Downloads the backbone if it is known, so that a blocked hub is reported before long work."""
    is_known = config.network != AUTO or config.backbone
    if is_known and not (config.weights or config.from_scratch):
        fetch_listed_backbone(config.backbone_name)


def _train(
    data: TrainingSource,
    output: Path,
    config: SegmenterTrainConfig,
    callback: TrainingCallback,
    ranks: Ranks,
    device: str | None,
    force: bool,
) -> TrainedSegmenter:
    file = run_file(output)
    stopped = file.read() if checkpoint_of(output).exists() and not force else None
    check_output(output, config.weights, force or bool(stopped))
    fetch_backbone(config)
    examples, splits = gather(data, callback.notice, callback.reading)
    run = (
        _resumed(stopped, config, examples, splits, output)
        if stopped
        else _planned(config, examples, callback)
    )
    config = run.config
    small = run.viewing.side == SMALL_CROP and not config.whole_image
    pretrained, seed = not config.from_scratch, config.seed
    identity = f"(Recipe({_identity(config)}), {run.train!r})"
    if config.as_published:
        config = _with_published_budget(config, len(run.train))
    network_config = NetworkConfig(config.network, config.backbone_name, run.viewing, small)
    net = network_to_train(
        network_config, config.weights, device, ranks, pretrained=pretrained, seed=seed
    )
    wanted, reports = _named(examples, run.train), (callback.notice, callback.reading)
    train, held_out = read_images(wanted, run.viewing, TRAIN_PIXELS, *reports), []
    seen: list[str] = []
    if ranks.is_leader:
        seen = _keys_of(wanted, config.weights, callback)
        scored = config.expected_minutes(_STEPS_PER_MINUTE) * _SCORED_PIXELS_PER_MINUTE
        if run.held_out:
            pixels = int(min(scored, _MOST_SCORED_PIXELS))
            held_out = read_sample(_named(examples, run.held_out), run.viewing, pixels, *reports)
        write_output(file.path, records.encode(run))
    score = (lambda: held_out_score(as_predictor(net), held_out)) if held_out else None
    batch_size = config.batch_size or (16 if small or device_of(net).type != "cpu" else 8)
    is_paper = config.whole_image and net.config.network in PAPER_NETWORKS
    task = partial(paper_task, as_published=config.as_published) if is_paper else segmenter_task
    result = TrainingJob(
        task(net, train, score, batch_size=batch_size, seed=seed, pretrained=pretrained),
        net.serialised,
        {"batch_size": batch_size, "seed": seed, "images": len(run.train), TRAINING_IMAGES: seen},
        run.train,
        run.held_out,
        identity=identity,
        checks=_CHECKS,
        score_start=bool(config.weights),
        saves_best=True,
    ).run(output, config, callback, force, ranks)
    if ranks.is_leader:
        discard(file.path)
    return TrainedSegmenter(**vars(result), network=net.config.network, scale=run.viewing.scale)


def _planned(
    config: SegmenterTrainConfig, examples: list[Example], callback: TrainingCallback
) -> TrainingRunRecord:
    train, held_out = ([x for x in examples if x.is_val is wanted] for wanted in (False, True))
    chosen = with_network(config, train)
    fetch_backbone(chosen)
    if not any(each.areas for each in held_out):
        held_out = []
        if config.holds_out:
            train, held_out = hold_out(train, callback.notice, callback.reading)
    if (with_people := sum(bool(each.areas) for each in train)) < _FEW_IMAGES:
        text = tr("With {held_out:,} held out, it has only {count} images of people.")
        callback.notice(text.format(held_out=len(held_out), count=with_people))
    viewing = viewing_for(chosen, train)
    if config.network == AUTO and not config.weights:
        callback.notice(describe_choice(chosen.network, viewing, train))
    return TrainingRunRecord(
        version=records.FORMAT_VERSION,
        config=chosen,
        viewing=viewing,
        train=[each.name for each in train],
        held_out=[each.name for each in held_out],
        sources={each.name: (sha256_of(each.path), each.masks_digest) for each in train},
    )


def _with_published_budget(config: SegmenterTrainConfig, images: int) -> SegmenterTrainConfig:
    """The authors' batch size and epochs, wherever the user gave none."""
    published = PAPERS[NETWORKS[config.network].family].training
    batch_size = config.batch_size or published.batch_size
    steps = config.steps or (None if config.minutes else published.steps(images, batch_size))
    return replace(config, batch_size=batch_size, steps=steps)


def _resumed(
    run: TrainingRunRecord,
    config: SegmenterTrainConfig,
    examples: list[Example],
    splits: dict[str, str],
    output: Path,
) -> TrainingRunRecord:
    """The stopped run, if it can go on. Up to half of its images may have been edited since."""
    if config.network == AUTO and run.config.network in (DEFAULT_NETWORK, DINO_NETWORK):
        config = replace(config, network=run.config.network)  # new masks may suggest the other
    train = _named(examples, run.train)
    known = [(each, *run.sources[each.name]) for each in train if each.name in run.sources]
    redrawn = sum(each.masks_digest != masks for each, _, masks in known)
    if (
        _identity(run.config) != _identity(config)
        or 2 * (len(train) - redrawn) < len(run.train)
        or any(sha256_of(each.path) != picture for each, picture, _ in known)
        or any(splits.get(name, "train") != "train" for name in run.train)
        or any(splits.get(name) == "test" for name in run.held_out)
        or (run.held_out and not _named(examples, run.held_out))
    ):
        text = tr(
            "{checkpoint}: left by a run with other data or options. "
            "Use --force to start again, or another output."
        )
        raise SkyloupeError(text.format(checkpoint=checkpoint_of(output)))
    run.config = config
    return run


def _keys_of(train: list[Example], start: str | None, callback: TrainingCallback) -> list[str]:
    """The hashes of the images that it learns from, and of those that its start learned from."""

    def read(example: Example) -> set[str]:
        with suppress(SkyloupeError):  # reported when it is read for training
            return image_keys(read_fingerprint(example.path), read_origin(example.path))
        return set()

    inherited = read_training_images(Path(start)) if start else None
    return sorted(set(inherited or ()).union(*on_every_core(read, train, callback.reading)))


def _named(examples: list[Example], names: list[str]) -> list[Example]:
    wanted = set(names)
    return [each for each in examples if each.name in wanted]


def _identity(config: SegmenterTrainConfig) -> str:
    """The options that a resumed run must keep, in the fixed form that checkpoints hold."""
    names = "network", "backbone", "weights", "from_scratch", "scale", "whole_image"
    newer = (name for name in ("side", "as_published") if getattr(config, name))
    options = ", ".join(f"{name}={getattr(config, name)!r}" for name in (*names, *newer))
    return (
        f"{options}, minutes=None, steps=None, batch_size={config.batch_size}, seed={config.seed}"
    )
