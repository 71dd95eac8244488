"""Weights on disk. Reading a file never runs code from it."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from skyloupe_models.errors import ModelError
from skyloupe_models.weight_checks import check_weights

Tensors = dict[str, Tensor]

_OLD_FORMAT = b"\x80\x02\x8a\x0a"  # the start of its pickled magic number


def serialised(
    net: nn.Module, metadata: Mapping[str, object], *, half_precision: bool = False
) -> bytes:
    """The weights as safetensors. `metadata` says which network it is, and how it was made.

    `half_precision` applies to the kernels only, since the batch norms' variances may not fit.
    """
    tensors = {
        name: (value.half() if half_precision and value.ndim > 1 else value).cpu().contiguous()
        for name, value in net.state_dict().items()
    }
    return safetensors.torch.save(tensors, {"skyloupe": json.dumps(metadata)})


def read_metadata(path: Path) -> dict[str, Any] | None:
    """The metadata of a complete file that `serialised` wrote, or None for any other file."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            return dict(json.loads(file.metadata()["skyloupe"]))
    except OSError as error:
        raise ModelError(
            "{path}: cannot be read ({cause})", path=path, cause=error.strerror or error
        ) from error
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError, RecursionError):
        if path.suffix == ".safetensors" and re.search(r"[\udc80-\udcff]", str(path)):
            raise ModelError("{path}: the name is not UTF-8. Rename it.", path=path) from None
        return None


def read_tensors(
    path: Path, *, inside: Iterable[str] = (), stub_classes: Iterable[str] = ()
) -> Tensors:
    """Reads safetensors, or a PyTorch file that may keep its weights `inside` one of these keys.

    The `stub_classes` are replaced by empty ones. Any other class is refused.
    """
    placeholders: list[Any] = [(type("Placeholder", (), {}), name) for name in stub_classes]
    try:
        with path.open("rb") as file:
            start = file.read(9)
        if start[8:] == b"{":
            return safetensors.torch.load_file(path)
        with torch.serialization.safe_globals(placeholders):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise ModelError(
            "{path}: cannot be read ({cause})", path=path, cause=error.strerror or error
        ) from error
    except Exception as error:  # a damaged file fails in as many ways as it can be damaged
        if "GLOBAL" in str(error):
            raise ModelError(
                "{path}: holds Python objects besides weights. Loading those could run code, so "
                "it is refused. Save the weights alone.",
                path=path,
            ) from error
        if start.startswith(_OLD_FORMAT) and "zipfile" in str(error):
            raise ModelError(
                "{path}: in the format of PyTorch 1.5, which this torch cannot load safely. Ask "
                "for the weights in a newer format.",
                path=path,
            ) from error
        raise ModelError(
            "{path}: not a weights file, or an incomplete download", path=path
        ) from error
    for key in inside:
        if isinstance(content, dict) and isinstance(content.get(key), dict):
            content = content[key]
    if not (isinstance(content, dict) and all(isinstance(x, Tensor) for x in content.values())):
        raise ModelError("{path}: holds no network's weights", path=path)
    return {str(name).removeprefix("module."): value for name, value in content.items()}


def load_strictly(net: nn.Module, tensors: Tensors, path: Path, name: str) -> None:
    check_weights(tensors, {key: x.shape for key, x in net.state_dict().items()}, path, name)
    net.load_state_dict(tensors)
