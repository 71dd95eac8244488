"""The interface of a segmenter. This module loads no torch."""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from threading import Event
from typing import Protocol

from skyloupe.core.mask import Map
from skyloupe.media.picture import Rgb
from skyloupe_models.segmenters.config import (
    BLANK,
    DEFAULT_NETWORK,
    DINO_BACKBONE,
    DINO_NETWORK,
    LARGE_CROP,
    MULTIPLE,
    NETWORKS,
    PAPER_NETWORKS,
    SAM_BACKBONES,
    SCALES,
    SIDES,
    SMALL_CROP,
    NetworkConfig,
    Viewing,
)
from skyloupe_models.segmenters.papers import PAPERS

__all__ = [
    "BLANK",
    "DEFAULT_NETWORK",
    "DINO_BACKBONE",
    "DINO_NETWORK",
    "EXPORTED_SUFFIXES",
    "LARGE_CROP",
    "MULTIPLE",
    "NETWORKS",
    "PAPERS",
    "PAPER_NETWORKS",
    "SAM_BACKBONES",
    "SCALES",
    "SIDES",
    "SMALL_CROP",
    "STARTER",
    "NetworkConfig",
    "NetworkFacts",
    "PredictorInfo",
    "TilePredictor",
    "Viewing",
]

EXPORTED_SUFFIXES = ".pt2", ".onnx"
STARTER = Path(str(resources.files("skyloupe_resources") / "weights" / "rgam-starter.safetensors"))


@dataclass(frozen=True, slots=True)
class PredictorInfo:
    name: str
    sha256: str
    device: str
    viewing: Viewing
    fixed: tuple[int, int] | None = None  # the only width and height that it takes
    layers: tuple[str, ...] = ()  # what it can show beside its prediction
    training_images: frozenset[str] | None = None  # their hashes, if its file lists them


@dataclass(frozen=True, slots=True)
class NetworkFacts:
    backbone: str
    side: int
    kept_step: int
    parameters: int  # frozen ones too
    multiply_adds: int  # for one input of that side


class TilePredictor(Protocol):
    @property
    def info(self) -> PredictorInfo: ...

    def predict(self, rgb: Rgb, layer: str | None = None, stop: Event | None = None) -> Map:
        """The map of one tile, whose sides are `info.fixed` or multiples of `MULTIPLE`."""
