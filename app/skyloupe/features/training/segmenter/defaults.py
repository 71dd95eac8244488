"""Choosing the network and the input scale from the sizes of the targets."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from skyloupe.core.translation import tr
from skyloupe.features.training.segmenter.config import AUTO, SegmenterTrainConfig
from skyloupe.features.training.segmenter.examples import Example
from skyloupe.inference.segmenters.messages import (
    DEFAULT_NETWORK,
    DINO_BACKBONE,
    DINO_NETWORK,
    LARGE_CROP,
    NETWORKS,
    SCALES,
    SMALL_CROP,
    Viewing,
)
from skyloupe.inference.segmenters.training_record import read_backbone, read_network

TARGET_SIZES = 8, 96  # the square root of the median target's area is brought into this range
SMALL_TARGET = 32
LARGE_SHARE = 0.04  # of the image. Such a target is three of DINOv2's patches wide.


def with_network(config: SegmenterTrainConfig, examples: Sequence[Example]) -> SegmenterTrainConfig:
    """The options with a network in place of `AUTO`."""
    if config.network != AUTO:
        return config
    is_free = not (config.weights or config.backbone or config.from_scratch or config.scale)
    network = DINO_NETWORK if is_free and _are_large(examples) else DEFAULT_NETWORK
    return replace(config, network=network)


def viewing_for(config: SegmenterTrainConfig, examples: Sequence[Example]) -> Viewing:
    """Whole images if they are asked for, or if DINOv2 gets large targets. Otherwise, crops."""
    backbone = read_backbone(Path(config.weights)) if config.weights else config.backbone_name
    is_dino = backbone == DINO_BACKBONE
    if config.whole_image or (is_dino and not config.scale and _are_large(examples)):
        stored = read_network(Path(config.weights)) if config.weights else None
        network = stored if stored in NETWORKS else config.network
        own = NETWORKS[DINO_NETWORK if is_dino else network]
        return Viewing(None, config.side or own.side)
    size = math.sqrt(np.median([area for each in examples for area in each.areas]))
    scale = config.scale or round(float(np.clip(np.clip(size, *TARGET_SIZES) / size, *SCALES)), 2)
    return Viewing(scale, SMALL_CROP if size * scale <= SMALL_TARGET else LARGE_CROP)


def describe_choice(network: str, viewing: Viewing, examples: Sequence[Example]) -> str:
    text = (
        tr("A typical target covers {share:.2g}% of its image. Training {network} on crops.")
        if viewing.scale
        else tr(
            "A typical target covers {share:.2g}% of its image. Training {network} on whole images."
        )
    )
    return text.format(share=100 * _median_share(examples), network=network)


def _are_large(examples: Sequence[Example]) -> bool:
    return _median_share(examples) >= LARGE_SHARE


def _median_share(examples: Sequence[Example]) -> float:
    return float(np.median([area / each.frame.area for each in examples for area in each.areas]))
