"""Where the pretrained weights of each backbone come from."""

import re
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.inference.hub import TENSORS, HubModel
from skyloupe.inference.sam.weights import find_weights
from skyloupe.inference.segmenters.messages import DINO_BACKBONE, SAM_BACKBONES

HUB_DINO = HubModel("DINOv2 small", "facebook/dinov2-small", 88)

# The size in megabytes and the licence of those that the networks use by default.
TIMM_BACKBONES = {
    "resnet18.a1_in1k": (47, "Apache-2.0"),
    "resnet50.a1_in1k": (102, "Apache-2.0"),
    "res2net50d.in1k": (103, "not stated"),
    "pvt_v2_b2.in1k": (101, "Apache-2.0"),
}

_TIMM_REPOSITORY = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*/([a-z0-9_]+\.[a-z0-9_-]+)")


def timm_model(repository: str) -> HubModel | None:
    """The backbone in a repository that is named as timm's are: `OWNER/NAME.TAG`."""
    if not (match := _TIMM_REPOSITORY.fullmatch(repository)):
        return None
    megabytes, licence = TIMM_BACKBONES.get(match[1], (None, "see its card"))
    return HubModel(match[1], repository, megabytes, licence, (TENSORS,))


def find_backbone(name: str) -> Path:
    """The folder of a backbone's weights, from its name or, for timm's, from its repository."""
    if name in SAM_BACKBONES:
        return find_weights(SAM_BACKBONES[name])
    if name == DINO_BACKBONE:
        return HUB_DINO.fetch()
    if not (model := timm_model(name)):
        text = tr(
            "{name}: its pretrained weights are not in a form that Skyloupe downloads. Choose "
            "another backbone, or train from scratch."
        )
        raise SkyloupeError(text.format(name=name))
    return model.fetch(advice="With --from-scratch, you can also train without it.")


def fetch_listed_backbone(name: str) -> None:
    """Downloads a backbone that `skyloupe models` lists. timm must check any other name first."""
    if name in TIMM_BACKBONES:
        find_backbone(f"timm/{name}")
    elif name in (*SAM_BACKBONES, DINO_BACKBONE):
        find_backbone(name)
