"""Detectors from `transformers`, in torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from transformers import AutoImageProcessor, AutoModelForObjectDetection
from transformers.utils import logging

from skyloupe_models.detectors.base import TILE_SIDE, TileBoxes, in_pixels
from skyloupe_models.device import choose_device
from skyloupe_models.errors import ModelError
from skyloupe_models.pixels import normalised


class TorchDetr:
    """DETR, in the two parts that its export has too."""

    tile_side = TILE_SIDE

    def __init__(self, folder: Path, people: Sequence[int], device: str | None) -> None:
        self._device = choose_device(device)
        net = _read_network(folder).to(self._device)
        self.backbone, self.head = _Backbone(net).eval(), _Head(net, people).eval()

    @torch.inference_mode()
    def detect(self, rgb: NDArray[np.uint8]) -> TileBoxes:
        tokens = self.backbone(torch.tensor(rgb, device=self._device))
        boxes, scores, others = (each.cpu().numpy() for each in self.head(tokens))
        return TileBoxes(in_pixels(boxes, rgb), scores, others)


class TorchDetector:
    """Any object detector. Its own image processor knows how to read its outputs."""

    def __init__(self, folder: Path, people: Sequence[int], device: str | None) -> None:
        self._device, self._people = choose_device(device), people
        self._net = _read_network(folder).to(self._device)
        self._processor = _read(AutoImageProcessor, folder)
        # Some, such as RT-DETR, know one size of input. Their tiles are resized to it.
        self._fixed_side = self._processor.size.get("height")
        self.tile_side = self._fixed_side or TILE_SIDE

    @torch.inference_mode()
    def detect(self, rgb: NDArray[np.uint8]) -> TileBoxes:
        image, resizes = Image.fromarray(rgb), bool(self._fixed_side)
        inputs = self._processor(image, do_resize=resizes, do_pad=False, return_tensors="pt")
        outputs = self._net(inputs["pixel_values"].to(self._device))
        (found,) = self._processor.post_process_object_detection(outputs, 0, [rgb.shape[:2]])
        boxes, scores, labels = (found[x].cpu().numpy() for x in ("boxes", "scores", "labels"))
        is_person = np.isin(labels, self._people)
        return TileBoxes(boxes, scores * is_person, scores * ~is_person)


class _Backbone(nn.Module):
    """DETR's convolutions. It gives a grid of tokens for the transformer."""

    def __init__(self, net: Any) -> None:
        super().__init__()
        self.stages, self.projection = net.model.backbone.model, net.model.input_projection

    def forward(self, rgb: Tensor) -> Tensor:
        maps = self.stages(normalised(rgb[None]))
        maps = getattr(maps, "feature_maps", maps)  # timm's backbones give a plain list
        tokens: Tensor = self.projection(maps[-1])
        return tokens


class _Head(nn.Module):
    """DETR's transformer. It gives each query's box and its two probabilities."""

    def __init__(self, net: Any, people: Sequence[int]) -> None:
        super().__init__()
        self.net, self.people = net, list(people)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        model, everywhere = self.net.model, torch.ones_like(tokens[:, 0])
        codes = model.position_embedding(tokens.shape, tokens.device, tokens.dtype, everywhere)
        memory, codes = (each.flatten(2).transpose(1, 2) for each in (tokens, codes))
        # Layer by layer, since the whole model builds masks for padding, and a tile has none.
        for layer in model.encoder.layers:
            memory = layer(memory, None, codes)
        queries = model.query_position_embeddings.weight[None]
        states = torch.zeros_like(queries)
        for layer in model.decoder.layers:
            states = layer(states, None, codes, queries, memory)
        states = model.decoder.layernorm(states)[0]
        classes = self.net.class_labels_classifier(states).softmax(-1)
        people, nothing = classes[:, self.people].sum(-1), classes[:, -1]
        return self.net.bbox_predictor(states).sigmoid(), people, 1 - people - nothing


def _read_network(folder: Path) -> Any:
    options = {"use_safetensors": True, "output_loading_info": True, "dtype": torch.float32}
    net, report = _read(AutoModelForObjectDetection, folder, **options)
    if missing := report["missing_keys"]:
        raise ModelError(
            "{folder}: not a whole detector ({count} tensors are missing)",
            folder=folder,
            count=len(missing),
        )
    return net.eval()


def _read(kind: Any, folder: Path, **options: object) -> Any:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return kind.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False, **options
        )
    except Exception as error:  # each architecture fails in its own way on a wrong file
        cause = str(error).partition("\n")[0]
        raise ModelError(
            "{folder}: cannot be read as an object detector ({cause})", folder=folder, cause=cause
        ) from error
