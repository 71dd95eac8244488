"""Backbones, which turn normalised pixels into one feature map for each stride."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import timm
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from skyloupe_models.errors import ModelError


class Backbone(nn.Module):
    net: Any
    channels: list[int]
    frozen = False


class TimmBackbone(Backbone):
    def __init__(
        self, name: str, strides: Sequence[int], find_weights: Callable[[str], Path] | None
    ) -> None:
        """`find_weights` gives a repository's folder. Without it, the weights are random."""
        super().__init__()
        if not timm.is_model(name):  # which also keeps a weights file from naming a download
            raise ModelError("{name}: not a timm model. One that is: resnet18.a1_in1k.", name=name)
        try:
            offered = _created(name).feature_info.reduction()
            levels = [offered.index(stride) for stride in strides]
        except (RuntimeError, ValueError, AssertionError, TypeError) as error:
            wanted = ", ".join(map(str, strides))
            raise ModelError(
                "{name}: timm gives no features of it at strides {wanted}", name=name, wanted=wanted
            ) from error
        self.net = (
            _pretrained(name, find_weights, out_indices=levels)
            if find_weights
            else _created(name, out_indices=levels)
        )
        self.channels = self.net.feature_info.channels()

    def forward(self, pixels: Tensor) -> list[Tensor]:
        last = str(getattr(self.net, "output_fmt", "")).endswith("NHWC")
        return [x.permute(0, 3, 1, 2) if last else x for x in self.net(pixels)]


class SamBackbone(Backbone):
    """SAM 2's Hiera, which is never trained, and so is no part of a weights file."""

    frozen = True

    def __init__(self, folder: Path, strides: Sequence[int]) -> None:
        from skyloupe_models.sam.sam2 import read_sam2  # transformers takes seconds

        super().__init__()
        self.net = read_sam2(folder).vision_encoder.backbone.requires_grad_(False)
        self.channels = list(self.net.config.embed_dim_per_stage)[: len(strides)]

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        levels = self.net(pixels).intermediate_hidden_states[: len(self.channels)]
        return [level.permute(0, 3, 1, 2) for level in levels]


def _pretrained(name: str, find_weights: Callable[[str], Path], **options: Any) -> Any:
    """Gives timm a file of weights, so that it makes no download of its own."""
    repository = getattr(timm.models.get_pretrained_cfg(name), "hf_hub_id", None)
    file = find_weights(repository or name) / "model.safetensors"
    source = {"file": str(file), "custom_load": False}
    with suppress(RuntimeError, SafetensorError):
        net = _created(name, pretrained=True, pretrained_cfg_overlay=source, **options)
        # timm skips the tensors that it does not know, and would leave the network random.
        largest = max(net.parameters(), key=Tensor.numel).flatten()
        if any(largest.equal(x.flatten().float()) for x in load_file(file).values()):
            return net
    raise ModelError(
        "{file}: not the weights of {name}. Delete it, and try again.", file=file, name=name
    )


def _created(name: str, **options: Any) -> Any:
    return timm.create_model(name, features_only=True, **options)
