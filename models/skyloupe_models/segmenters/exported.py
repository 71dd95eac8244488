"""A user's own model, exported with `torch.export` or as ONNX."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skyloupe_models.errors import ModelError
from skyloupe_models.pixels import as_input, as_levels
from skyloupe_models.rgam import resized
from skyloupe_models.segmenters.export_graph import ExportedGraph

_PROBE_SIDE = 256
_LARGEST_SIDE = 4096


class ExportedPredictor:
    """Runs an exported model. `fixed` is its input's width and height, unless it takes any."""

    def __init__(self, path: Path, device: torch.device) -> None:
        self._path, is_onnx = path, path.suffix.lower() == ".onnx"
        self.device = torch.device("cpu") if is_onnx else device
        kind = "ONNX" if is_onnx else "torch.export"
        with self._explaining_errors(ModelError("not a usable {kind} model", kind=kind)):
            self._run: Callable[[Tensor], Tensor]
            if is_onnx:
                self._run, shape = _onnx(path)
            else:
                self._run = graph = ExportedGraph(path, device)
                shape = graph.shape
            self.fixed = _fixed_size(shape)
        width, height = self.fixed or (_PROBE_SIDE, _PROBE_SIDE)
        probe = np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)
        probe[: height // 2] //= 8
        # On noise, a trained model's logits are nowhere near all between 0 and 1.
        low, high = self._output(probe).aminmax()
        self._gives_logits = bool(low < 0 or high > 1)

    def predict(self, rgb: NDArray[np.uint8], layer: str | None = None) -> NDArray[np.uint8]:
        values = resized(self._output(rgb), rgb.shape[:2])
        return as_levels(values.sigmoid() if self._gives_logits else values.clip(0, 1))

    @torch.inference_mode()
    def _output(self, rgb: NDArray[np.uint8]) -> Tensor:
        height, width = rgb.shape[:2]
        what = ModelError("failed on an input of {width} × {height}", width=width, height=height)
        with self._explaining_errors(what):
            output = self._run(as_input(rgb[None], self.device).contiguous()).float()
            if output.shape[:-2] not in ((1,), (1, 1)):
                raise ModelError(
                    "its first output is {shape}, not [1, 1, H, W]", shape=list(output.shape)
                )
            if output.isnan().any():
                raise ModelError("its output holds values that are not numbers")
        return output.reshape(1, 1, *output.shape[-2:])

    @contextmanager
    def _explaining_errors(self, what: ModelError) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a damaged file fails in as many ways as it can be damaged
            line = str(error).strip().partition("\n")[0][:200] or type(error).__name__
            cause = error if isinstance(error, ModelError) else line
            raise ModelError(
                "{path}: {what} ({cause})", path=self._path, what=what, cause=cause
            ) from error


def _fixed_size(shape: Sequence[object]) -> tuple[int, int] | None:
    sizes = [size if isinstance(size, int) else None for size in shape]
    if len(sizes) != 4 or sizes[0] not in (1, None) or sizes[1] not in (3, None):
        raise ModelError("its input is {shape}, not [1, 3, H, W]", shape=list(shape))
    height, width = sizes[2:]
    if max(height or 0, width or 0) > _LARGEST_SIDE:
        raise ModelError(
            "its input is above the limit of {largest_side:,} px a side", largest_side=_LARGEST_SIDE
        )
    side = height or width
    return (width or side, height or side) if side else None


def _onnx(path: Path) -> tuple[Callable[[Tensor], Tensor], Sequence[object]]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    runtime = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    if len(inputs := runtime.get_inputs()) != 1:
        raise ModelError("it takes {count} inputs, and not the image alone", count=len(inputs))

    def run(pixels: Tensor) -> Tensor:
        return torch.from_numpy(runtime.run(None, {inputs[0].name: pixels.numpy()})[0])

    return run, inputs[0].shape
