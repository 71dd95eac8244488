"""Exporting DETR to ONNX, with its convolutions and matrix products in int8."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import (
    CalibrationDataReader,
    QuantType,
    quantize_dynamic,
    quantize_static,
)

from skyloupe_models.detectors.networks import TorchDetr
from skyloupe_models.detectors.onnx_detr import BACKBONE, HEAD
from skyloupe_models.onnx_tracing import quietly, traced, unicode_paths

_STEPS = 3
_SIDE, _PICTURES, _SHAPES = 320, 4, 1500  # of the calibration
# Weights get seven bits, since processors without VNNI overflow with eight.
_WEIGHTS = {"per_channel": True, "reduce_range": True}
_LARGEST_WEIGHT = 64


def export(
    weights: Path, people: Sequence[int], folder: Path, on_progress: Callable[[int, int], None]
) -> None:
    """Writes both parts of DETR into `folder`. They take tiles of any size."""
    on_progress(0, _STEPS)
    detr = TorchDetr(weights, people, "cpu")
    on_progress(1, _STEPS)
    with quietly(), unicode_paths(), torch.no_grad():
        rgb = torch.zeros(64, 96, 3, dtype=torch.uint8)
        free_axes = {"tokens": {2: "rows", 3: "columns"}}
        head = traced(detr.head, [detr.backbone(rgb)], ["tokens"], free_axes)
        # The last layers are of the type Gemm, and stay exact. In int8, boxes grow by half.
        products = [node.name for node in head.graph.node if node.op_type == "MatMul"]
        quantize_dynamic(head, folder / HEAD, ["MatMul"], nodes_to_quantize=products, **_WEIGHTS)
        on_progress(2, _STEPS)
        _round_kernels(detr.backbone)
        backbone = traced(detr.backbone, [rgb], ["rgb"], {"rgb": {0: "height", 1: "width"}})
        _save_folded(backbone, folder / BACKBONE)
        quantize_static(
            folder / BACKBONE,
            folder / BACKBONE,
            _Calibration(),
            op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool"],
            activation_type=QuantType.QUInt8,
            **_WEIGHTS,
        )
    on_progress(_STEPS, _STEPS)


def _round_kernels(net: torch.nn.Module) -> None:
    """Rounds the weights as the quantiser would, but so that each kernel keeps its sum.

    An edge filter whose weights no longer cancel responds to brightness. In the first layer, that
    would be the largest error of the whole export.
    """
    for weight in (each.weight for each in net.modules() if isinstance(each, torch.nn.Conv2d)):
        step = weight.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / _LARGEST_WEIGHT
        sums = (weight / step).flatten(2).cumsum(2).round()
        levels = sums.diff(prepend=torch.zeros_like(sums[..., :1]))
        weight.copy_(levels.view_as(weight) * step)


def _save_folded(graph: onnx.ModelProto, path: Path) -> None:
    """Saves a graph with each batch normalisation folded into its convolution."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])


class _Calibration(CalibrationDataReader):  # type: ignore[misc]
    """The pictures on which the range of each activation is measured."""

    def __init__(self) -> None:
        self._inputs = ({"rgb": _dead_leaves(seed)} for seed in range(_PICTURES))

    def get_next(self) -> dict[str, NDArray[np.uint8]] | None:
        return next(self._inputs, None)


def _dead_leaves(seed: int) -> NDArray[np.uint8]:
    """Overlapping ellipses of all sizes. This "dead leaves" model has the statistics of photos."""
    random, rgb = np.random.default_rng(seed), np.full((_SIDE, _SIDE, 3), 128, np.uint8)
    for _ in range(_SHAPES):
        axes = (6 / np.sqrt(random.uniform(0.002, 1)) * random.uniform(0.3, 1, 2)).tolist()
        colour = (random.uniform(0, 255) + random.normal(0, 40, 3)).clip(0, 255).tolist()
        ellipse = random.uniform(0, _SIDE, 2).tolist(), axes, random.uniform(0, 180)
        cv2.ellipse(rgb, ellipse, colour, cv2.FILLED, cv2.LINE_AA)
    return rgb
