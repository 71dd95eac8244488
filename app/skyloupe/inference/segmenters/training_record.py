"""What a segmenter's weights record of its training. This module loads no torch."""

import json
from pathlib import Path
from typing import TypeVar

import msgspec
import safetensors

TRAINING_IMAGES = "training_images"  # the keys in the metadata
HELD_OUT_SCORE = "held_out_score"
HAS_ENDED = "has_ended"

Value = TypeVar("Value")


def read_training_images(weights: Path) -> frozenset[str] | None:
    """The hashes of the images. None if the file has no record, as no exported model has."""
    return _read(weights, TRAINING_IMAGES, frozenset[str])


def read_held_out_score(weights: Path) -> float | None:
    """None if no image was held out, or if the file has no record."""
    return _read(weights, HELD_OUT_SCORE, float)


def is_unfinished(weights: Path) -> bool:
    """Whether they are only the best so far, of a run that goes on or was stopped."""
    return _read(weights, HAS_ENDED, bool) is False


def read_backbone(weights: Path) -> str | None:
    return _read(weights, "backbone", str)


def read_network(weights: Path) -> str | None:
    return _read(weights, "network", str)


def _read(weights: Path, key: str, kind: type[Value]) -> Value | None:
    try:
        with safetensors.safe_open(weights, "numpy") as file:
            metadata = json.loads(file.metadata()["skyloupe"])
        return msgspec.convert(metadata[key], kind)
    except (
        OSError,
        safetensors.SafetensorError,
        LookupError,
        TypeError,
        ValueError,
        RecursionError,
    ):
        return None  # a damaged file is reported when it is loaded
