"""The record of a segmenter's training images, in its weights. This module loads no torch."""

import json
from pathlib import Path

import msgspec
import safetensors

TRAINING_IMAGES = "training_images"  # the key in the metadata


def read_training_images(weights: Path) -> frozenset[str] | None:
    """The hashes of the images. None if the file has no record, as no exported model has."""
    try:
        with safetensors.safe_open(weights, "numpy") as file:
            metadata = json.loads(file.metadata()["skyloupe"])
        return msgspec.convert(metadata[TRAINING_IMAGES], frozenset[str])
    except (
        OSError,
        safetensors.SafetensorError,
        LookupError,
        TypeError,
        ValueError,
        RecursionError,
    ):
        return None  # a damaged file is reported when it is loaded
