"""How the authors of each network in the CPD-UAV paper trained it. This module needs no torch."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

VARIANTS = "base", "light", "rgam"


@dataclass(frozen=True, slots=True)
class PublishedTraining:
    optimiser: Literal["Adam", "AdamW", "SGD"]
    rate: float
    schedule: Callable[[float], float]  # the share of that rate, from the share of the run
    batch_size: int
    epochs: int
    weight_decay: float = 0
    gradient_limit: float | None = None  # on each value
    backbone_share: float = 1  # of the rate
    zooms: tuple[float, ...] = (1,)  # each batch makes one step at each of these sizes

    def steps(self, images: int, batch_size: int) -> int:
        return self.epochs * math.ceil(images / batch_size) * len(self.zooms)


@dataclass(frozen=True, slots=True)
class Paper:
    title: str
    backbone: str
    side: int  # of a whole image, as its authors resize it
    training: PublishedTraining
    variants: tuple[str, ...] = VARIANTS[:1]
    rate_share: float = 1  # of the usual rate for new layers, unless it is trained as published


def _tenths(epochs: int, drops: range) -> Callable[[float], float]:
    """The rate falls to a tenth at each of these epochs, which count from 1."""
    return lambda done: 0.1 ** sum(1 + done * epochs >= epoch for epoch in drops)


def _polynomial(done: float) -> float:
    return math.pow(1 - done, 0.9)


def _triangle(done: float) -> float:
    return 1 - abs(2 * done - 1)


def _cosine(half_periods: int = 1, least: float = 0) -> Callable[[float], float]:
    return lambda done: least + (1 - least) * (1 + math.cos(math.pi * half_periods * done)) / 2


_RES2NET = "res2net50d.in1k"  # timm's name for Res2Net-50 v1b

PAPERS = {
    "sinet": Paper(
        "SINet",
        "resnet50.a1_in1k",
        352,
        PublishedTraining("Adam", 1e-4, _tenths(39, range(30, 40)), 36, 39),
        VARIANTS,
    ),
    "bgnet": Paper(
        "BGNet",
        _RES2NET,
        416,
        PublishedTraining("Adam", 1e-4, _polynomial, 16, 25, gradient_limit=0.5),
        VARIANTS,
    ),
    "prnet": Paper(
        "PRNet",
        "resnet18.a1_in1k",  # timm has no SMT-Tiny. This has its widths and size.
        384,
        PublishedTraining("Adam", 5e-5, _tenths(299, range(100, 300, 100)), 8, 299, 0, 0.5),
        VARIANTS,
    ),
    "c2fnet": Paper(
        "C2FNet",
        _RES2NET,
        352,
        # torch has no AdaXW, so AdamW stands in, with that optimiser's usual weight decay.
        PublishedTraining("AdamW", 1e-4, _polynomial, 32, 25, 0.05, 0.5, zooms=(0.75, 1, 1.25)),
    ),
    "zoomnet": Paper(
        "ZoomNet",
        "resnet50.a1_in1k",
        384,
        PublishedTraining("SGD", 0.05, _triangle, 8, 40, 5e-4, backbone_share=0.1),
    ),
    "sdrnet": Paper(
        "SDRNet",
        "pvt_v2_b2.in1k",
        384,
        PublishedTraining("Adam", 1e-4, _cosine(5, least=0.05), 8, 100, gradient_limit=0.5),
        rate_share=0.1,  # its wide layers have no normalisation, and diverge at the usual rate
    ),
    "sam2-unet": Paper(
        "SAM2-UNet", "sam2.1-large", 352, PublishedTraining("AdamW", 1e-3, _cosine(), 12, 20, 5e-4)
    ),
}
