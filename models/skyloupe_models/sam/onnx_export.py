"""Exporting SAM 2 to ONNX, with the matrix products of its slow parts in int8."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from skyloupe_models.onnx_tracing import quietly, traced, unicode_paths
from skyloupe_models.sam.base import CROP_SIZES, Embedding
from skyloupe_models.sam.onnx_sam import INPUTS, graph_path
from skyloupe_models.sam.sam2 import Sam2

_QUANTISED = "encoder", "recall"
_ANY_LENGTH = "points", "labels", "features", "pointers"


def export(weights: Path, folder: Path, on_progress: Callable[[int, int], None]) -> None:
    """Writes each part of SAM for each input size into `folder`."""
    total = len(CROP_SIZES) * len(INPUTS)
    on_progress(0, total)
    sam = Sam2(weights, "cpu")
    with quietly(), unicode_paths(), torch.no_grad():
        parts = ((size, *part) for size in CROP_SIZES for part in _parts(sam, size))
        for done, (size, name, net, inputs) in enumerate(parts, start=1):
            free_axes = {each: {0: "length"} for each in INPUTS[name] if each in _ANY_LENGTH}
            graph = traced(net, inputs, INPUTS[name], free_axes)
            path = graph_path(folder, name, size)
            if name in _QUANTISED:
                # Seven bits, since processors without VNNI overflow with eight.
                quantize_dynamic(graph, path, ["MatMul"], per_channel=True, reduce_range=True)
            else:
                onnx.save(graph, path)
            on_progress(done, total)


def _parts(sam: Sam2, size: int) -> Iterator[tuple[str, nn.Module, Sequence[Tensor]]]:
    """Each part's name, its network, and inputs to trace it with."""
    rgb = torch.zeros(size, size, 3, dtype=torch.uint8)
    yield "encoder", sam.encoder, [rgb]
    features = sam.encoder(rgb)
    embedding = Embedding(features, size, size, size)
    prompt = embedding.prompt_inputs(np.zeros((2, 2), np.float32), np.ones(2, np.int32), None)
    yield "decoder", sam.decoder, [*features, *map(torch.tensor, prompt)]
    if sam.has_memory:
        inputs = [*features, torch.zeros(size, size)]
        yield "remember", sam.memory["remember"], inputs
        two = (torch.stack([each, each]) for each in sam.memory["remember"](*inputs))
        yield "recall", sam.memory["recall"], [*features, *two]
