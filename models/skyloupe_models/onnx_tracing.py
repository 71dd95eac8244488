"""Turning a network into an ONNX graph."""

import io
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

_OPSET = 20  # the first with GELU as one operator


def traced(
    net: nn.Module,
    inputs: Sequence[Tensor],
    names: Sequence[str],
    free_axes: Mapping[str, Mapping[int, str]],
) -> onnx.ModelProto:
    """The graph of a network. `free_axes` names the axes of its inputs that take any length."""
    net(*inputs)  # fills its caches, which then become constants
    graph = io.BytesIO()
    torch.onnx.export(
        net,
        tuple(inputs),
        graph,  # type: ignore[arg-type]
        input_names=list(names),
        dynamic_axes=free_axes,
        opset_version=_OPSET,
        dynamo=False,  # which would need onnxscript, and the source code of a bundled program
    )
    return onnx.load_from_string(graph.getvalue())


@contextmanager
def quietly() -> Iterator[None]:
    """Hides the exporter's and the quantiser's advice, which is meant for developers."""
    # With a handler in place, the quantiser's `logging.warning` neither prints nor adds its own.
    logging.root.addHandler(handler := logging.NullHandler())
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.root.removeHandler(handler)


@contextmanager
def unicode_paths() -> Iterator[None]:
    """Lets the quantiser work on Windows for a user with a Chinese name.

    It passes files in the user's folders to ONNX's shape inference, which misspells such a path.
    """
    native = onnx.shape_inference.infer_shapes_path
    onnx.shape_inference.infer_shapes_path = _infer_shapes  # type: ignore[assignment]
    try:
        yield
    finally:
        onnx.shape_inference.infer_shapes_path = native


def _infer_shapes(source: str, target: str) -> None:
    graph = onnx.shape_inference.infer_shapes(Path(source).read_bytes())
    Path(target).write_bytes(graph.SerializeToString())
