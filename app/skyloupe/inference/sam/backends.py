"""The table of SAM backends: which weights each one reads, and how it is loaded.

The loaders import late, since torch takes seconds and each backend needs only its own library.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import read_limited
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined_by_or
from skyloupe.inference.hub import CONFIG, TENSORS

if TYPE_CHECKING:
    from skyloupe_models.sam.base import SamBackend


@dataclass(frozen=True, slots=True)
class BackendSpec:
    locate: Callable[[Path], Path | None]  # its weights, or None if the path is not its kind
    load: Callable[[Path, str | None], "SamBackend"]  # from those weights, onto a device
    tensors: str = ""  # the file that holds them, if the weights are a folder
    exportable: bool = False  # to ONNX, with int8 for a CPU


def _locate_sam1(path: Path) -> Path | None:
    return path if path.is_file() and path.name not in (CONFIG, TENSORS) else None


def _load_sam1(file: Path, device: str | None) -> "SamBackend":
    from skyloupe_models.sam.sam1 import Sam1

    return Sam1(file, device)


def _locate_sam2(path: Path) -> Path | None:
    if not (folder := path.parent if path.name in (CONFIG, TENSORS) else path).is_dir():
        return None
    if missing := [name for name in (CONFIG, TENSORS) if not (folder / name).is_file()]:
        text = tr(
            "{folder}: no {files} here. A SAM 2 folder holds both; for SAM 1, choose the .pth "
            "file itself."
        )
        raise SkyloupeError(text.format(folder=folder, files=joined_by_or(missing)))
    try:
        kind = json.loads(read_limited(folder / CONFIG, 10**6))["model_type"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        text = tr("{path}: damaged ({cause})")
        raise SkyloupeError(text.format(path=folder / CONFIG, cause=cause_of(error))) from error
    if kind not in ("sam2", "sam2_video"):
        text = tr("{folder}: holds a {kind!r} model, not SAM 2. SAM 1 loads from its .pth file.")
        raise SkyloupeError(text.format(folder=folder, kind=kind))
    return folder


def _load_sam2(folder: Path, device: str | None) -> "SamBackend":
    from skyloupe_models.sam.sam2 import Sam2

    return Sam2(folder, device)


BACKENDS = {
    "sam2": BackendSpec(_locate_sam2, _load_sam2, TENSORS, exportable=True),
    "sam1": BackendSpec(_locate_sam1, _load_sam1),
}
"""A path belongs to the first backend that locates weights there."""
