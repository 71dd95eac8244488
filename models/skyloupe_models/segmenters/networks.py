"""A backbone and a decoder, built from a configuration or read from a file."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path

import msgspec
from torch import Tensor, nn

from skyloupe_models import weight_files
from skyloupe_models.errors import ModelError
from skyloupe_models.segmenters.backbones import Backbone, SamBackbone, TimmBackbone
from skyloupe_models.segmenters.bgnet import BGNet
from skyloupe_models.segmenters.blocks import DecoderOutputs
from skyloupe_models.segmenters.c2fnet import C2FNet
from skyloupe_models.segmenters.config import (
    DINO_BACKBONE,
    NETWORKS,
    PAPER_NETWORKS,
    SAM_BACKBONES,
    NetworkConfig,
)
from skyloupe_models.segmenters.dino import DinoBackbone
from skyloupe_models.segmenters.lite import Lite
from skyloupe_models.segmenters.prnet import PRNet
from skyloupe_models.segmenters.sam2unet import AdaptedBackbone, SAM2UNet
from skyloupe_models.segmenters.sdrnet import SDRNet
from skyloupe_models.segmenters.sinet import SINet
from skyloupe_models.segmenters.zoomnet import ZoomBackbone, ZoomNet

FindBackbone = Callable[[str], Path]  # the folder of a backbone's pretrained weights

_DECODERS: dict[str, Callable[[Backbone, str], nn.Module]] = {
    "lite": Lite,
    "sinet": SINet,
    "bgnet": BGNet,
    "prnet": PRNet,
    "c2fnet": C2FNet,
    "zoomnet": ZoomNet,
    "sdrnet": SDRNet,
    "sam2-unet": SAM2UNet,
}
_WRAPPERS: dict[str, Callable[[Backbone], Backbone]] = {
    "zoomnet": ZoomBackbone,
    "sam2-unet": AdaptedBackbone,
}


class Network(nn.Module):
    def __init__(
        self, config: NetworkConfig, find_backbone: FindBackbone, *, pretrained: bool
    ) -> None:
        super().__init__()
        self.config, kind = config, NETWORKS[config.network]
        strides = [2] * (kind.family in ("sinet", "zoomnet")) + [4, 8, 16, 32]
        strides = strides[:-1] if config.shallow and kind.family == "lite" else strides
        self.backbone = _backbone(config, strides, find_backbone, pretrained=pretrained)
        if wrap := _WRAPPERS.get(kind.family):
            self.backbone = wrap(self.backbone)
        self.decoder = _DECODERS[kind.family](self.backbone, kind.variant)

    @property
    def trainable(self) -> nn.Module:
        """What training changes, and so what a weights file holds."""
        if isinstance(self.backbone, AdaptedBackbone):
            return nn.ModuleDict({"adapters": self.backbone.adapters, "decoder": self.decoder})
        return self.decoder if self.backbone.frozen else self

    @property
    def parts(self) -> tuple[nn.Module, nn.Module]:
        """The trainable parameters that come from the backbone, and the new ones."""
        copies = self.decoder.stages.parameters() if isinstance(self.decoder, SINet) else ()
        inherited, trainable = {*self.backbone.net.parameters(), *copies}, self.trainable
        return (
            nn.ParameterList(x for x in trainable.parameters() if x in inherited),
            nn.ParameterList(x for x in trainable.parameters() if x not in inherited),
        )

    def forward(self, pixels: Tensor) -> DecoderOutputs:
        outputs: DecoderOutputs = self.decoder(self.backbone(pixels))
        return outputs

    def serialised(self, metadata: Mapping[str, object]) -> bytes:
        return weight_files.serialised(
            self.trainable, {**asdict(self.config), **metadata}, half_precision=True
        )


def _backbone(
    config: NetworkConfig, strides: list[int], find_backbone: FindBackbone, *, pretrained: bool
) -> Backbone:
    name = config.backbone
    if name in SAM_BACKBONES:
        return SamBackbone(find_backbone(name), strides)
    if name != DINO_BACKBONE:
        return TimmBackbone(name, strides, find_backbone if pretrained else None)
    if config.network in PAPER_NETWORKS:
        raise ModelError(
            "{name}: has features at one stride only, too few for {network}",
            name=name,
            network=config.network,
        )
    return DinoBackbone(find_backbone(name), strides)


def load_network(path: Path, find_backbone: FindBackbone) -> Network:
    metadata = weight_files.read_metadata(path)
    if metadata is None:
        raise ModelError(
            "{path}: not weights that Skyloupe trained, or an incomplete download. For a model of "
            "your own, export it as .pt2 or .onnx.",
            path=path,
        )
    if (name := str(metadata.get("network"))) not in NETWORKS:
        raise ModelError(
            "{path}: weights for {name}, which is not a segmenter known here",
            path=path,
            name=name[:40],
        )
    try:
        net = Network(msgspec.convert(metadata, NetworkConfig), find_backbone, pretrained=False)
    except (msgspec.ValidationError, ModelError) as error:
        raise ModelError(
            "{path}: its network cannot be built ({error})", path=path, error=error
        ) from error
    weight_files.load_strictly(net.trainable, weight_files.read_tensors(path), path, name)
    return net
