"""Running a network on one tile, and showing what its RGAMs do."""

from functools import partial

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skyloupe_models.device import device_of
from skyloupe_models.pixels import as_input, as_levels
from skyloupe_models.rgam import RGAM, resized
from skyloupe_models.segmenters.config import SMALL_CROP
from skyloupe_models.segmenters.networks import Network

PEAK_LOGIT = 1.6  # which a mark must reach somewhere, for about one false alarm an image

_NEARBY = 15  # pixels


class NetworkPredictor:
    def __init__(self, net: Network) -> None:
        self._net = net.to(memory_format=torch.channels_last)
        self.layers: dict[str, nn.Module] = {}
        modules = (each for each in net.modules() if isinstance(each, RGAM))
        for number, module in enumerate(modules, start=1):
            self.layers[f"RGAM {number}: gate"] = module.gate
            if isinstance(module.head, nn.Conv2d):
                self.layers[f"RGAM {number}: side prediction"] = module.head

    @torch.inference_mode()
    def predict(self, rgb: NDArray[np.uint8], layer: str | None = None) -> NDArray[np.uint8]:
        """The prediction, or a layer, from 0 to 255. A gate is shown as its channels' mean."""
        pixels, seen = as_input(rgb[None], device_of(self._net)), list[Tensor]()
        if layer is None:
            logits = resized(self._net(pixels).maps[-1], rgb.shape[:2])
            viewing = self._net.config.viewing
            tiny = viewing.scale and viewing.side == SMALL_CROP
            return as_levels((suppress_weak_peaks(logits) if tiny else logits).sigmoid())
        with self.layers[layer].register_forward_hook(partial(_keep, seen)):
            self._net(pixels)
        values = resized(seen[0].mean(1, keepdim=True), rgb.shape[:2])
        return as_levels(values if isinstance(self.layers[layer], nn.Sigmoid) else values.sigmoid())


def suppress_weak_peaks(logits: Tensor) -> Tensor:
    """Lowers the logits around weak peaks, and leaves the outlines of strong ones as they are."""
    values = logits[0, 0].cpu().numpy()
    local_max = cv2.dilate(values, np.ones((_NEARBY, _NEARBY), np.uint8))
    return torch.from_numpy(np.minimum(values, local_max - PEAK_LOGIT))[None, None]


def _keep(seen: list[Tensor], module: nn.Module, inputs: object, output: Tensor) -> None:
    seen.append(output)
