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
from skyloupe_models.segmenters.config import NETWORKS, SAM_BACKBONE, NetworkConfig
from skyloupe_models.segmenters.lite import Lite
from skyloupe_models.segmenters.prnet import PRNet
from skyloupe_models.segmenters.sinet import SINet

FindSam = Callable[[], Path]

_DECODERS: dict[str, Callable[[Backbone, str], nn.Module]] = {
    "lite": Lite,
    "sinet": SINet,
    "bgnet": BGNet,
    "prnet": PRNet,
}


class Network(nn.Module):
    def __init__(self, config: NetworkConfig, find_sam: FindSam, *, pretrained: bool) -> None:
        super().__init__()
        self.config, kind = config, NETWORKS[config.network]
        strides = [2] * (kind.family == "sinet") + [4, 8, 16, 32]
        strides = strides[:-1] if config.shallow and kind.family == "lite" else strides
        self.backbone: Backbone = (
            SamBackbone(find_sam(), strides)
            if config.backbone == SAM_BACKBONE
            else TimmBackbone(config.backbone, strides, pretrained=pretrained)
        )
        self.decoder = _DECODERS[kind.family](self.backbone, kind.variant)

    @property
    def trainable(self) -> nn.Module:
        return self.decoder if self.backbone.frozen else self

    def forward(self, pixels: Tensor) -> DecoderOutputs:
        outputs: DecoderOutputs = self.decoder(self.backbone(pixels))
        return outputs

    def serialised(self, metadata: Mapping[str, object]) -> bytes:
        return weight_files.serialised(
            self.trainable, {**asdict(self.config), **metadata}, half_precision=True
        )


def load_network(path: Path, find_sam: FindSam) -> Network:
    metadata = weight_files.read_metadata(path)
    if metadata is None:
        raise ModelError(
            f"{path}: not weights that Skyloupe trained, or an incomplete download. "
            "For a model of your own, export it as .pt2 or .onnx."
        )
    if (name := str(metadata.get("network"))) not in NETWORKS:
        raise ModelError(f"{path}: weights for {name[:40]}, which is not a segmenter known here")
    try:
        net = Network(msgspec.convert(metadata, NetworkConfig), find_sam, pretrained=False)
    except (msgspec.ValidationError, ModelError) as error:
        raise ModelError(f"{path}: its network cannot be built ({error})") from error
    weight_files.load_strictly(net.trainable, weight_files.read_tensors(path), path, name)
    return net
