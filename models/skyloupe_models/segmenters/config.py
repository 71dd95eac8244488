"""The segmenters' architectures and input sizes. This module needs no torch."""

import math
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from skyloupe_models.segmenters.papers import PAPERS

DEFAULT_NETWORK = "rgam-lite"
DINO_NETWORK, DINO_BACKBONE = "rgam-dino", "dinov2-small"
SAM_BACKBONE = "sam2.1-tiny"
SAM_BACKBONES = {f"sam2.1-{size}": size for size in ("tiny", "small", "base-plus", "large")}
SCALES = 0.02, 4
REDUCTION, ENLARGEMENT = 0.5, 1.25  # the furthest that an image is scaled towards Full HD
SMALL_CROP, LARGE_CROP = 128, 224
MULTIPLE = 32  # of every input's sides
SIDES = range(64, 2048 + 1, MULTIPLE)
BLANK = 124, 116, 104  # ImageNet's mean colour, which fills what lies outside an image


@dataclass(frozen=True, slots=True)
class Architecture:
    family: str
    variant: str
    backbone: str
    side: int  # of a whole image, as its authors resize it
    rate_share: float = 1  # of the usual learning rate for new layers


PAPER_NETWORKS = {
    f"{family}-{variant}" if len(paper.variants) > 1 else family: Architecture(
        family, variant, paper.backbone, paper.side, paper.rate_share
    )
    for family, paper in PAPERS.items()
    for variant in paper.variants
}
NETWORKS = {
    DEFAULT_NETWORK: Architecture("lite", "rgam", "resnet18.a1_in1k", 352),
    DINO_NETWORK: Architecture("lite", "rgam", DINO_BACKBONE, 256),
    "plain-lite": Architecture("lite", "light", "resnet18.a1_in1k", 352),
    "rgam-sam": Architecture("lite", "rgam", SAM_BACKBONE, 352),
} | PAPER_NETWORKS


@dataclass(frozen=True, slots=True)
class Viewing:
    """How an image becomes input: tiles at `scale` or, with no scale, one resized square."""

    scale: Annotated[float, Meta(ge=SCALES[0], le=SCALES[1])] | None
    side: Annotated[int, Meta(ge=SIDES[0], le=SIDES[-1], multiple_of=MULTIPLE)]  # in training
    adapts: bool = False  # whether the scale is for Full HD, and differs for other sizes

    def for_image(self, width: int, height: int) -> "Viewing":
        """With the scale for one image. A camera with more pixels shows people in more of them."""
        if not (self.adapts and self.scale):
            return self
        factor = min(max(math.sqrt(1920 * 1080 / (width * height)), REDUCTION), ENLARGEMENT)
        return Viewing(round(self.scale * factor, 2), self.side)


@dataclass(frozen=True, slots=True)
class NetworkConfig:
    """All that is needed to build a network again. It is stored with the weights."""

    network: str
    backbone: str
    viewing: Viewing
    shallow: bool = False  # without the stage of stride 32, which a tiny target does not reach
