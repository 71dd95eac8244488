"""The int8 export of SAM that a CPU runs. It is made once from the weights, and kept."""

from pathlib import Path
from typing import TYPE_CHECKING

from skyloupe.core.errors import CancelledError, SkyloupeError, cause_of
from skyloupe.core.files import discard
from skyloupe.core.log import log
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.core.user_folders import user_cache_folder
from skyloupe.inference.export_cache import export_name, write_once
from skyloupe.inference.sam.weights import backend_of, find_weights
from skyloupe.inference.workload import runs_on_cpu
from skyloupe.workers.workload import model_threads
from skyloupe_models.errors import ModelError

if TYPE_CHECKING:
    from skyloupe_models.sam.base import SamBackend

_VERSION = 2  # raise it whenever the exported graphs change


def exports_folder() -> Path:
    return user_cache_folder() / "sam"


def export_folder(model: str, device: str | None) -> Path | None:
    """Where a model's export is or will be. None if this model or device has no use for one."""
    backend = backend_of(model)
    if not (backend.exportable and runs_on_cpu(device)):
        return None
    return exports_folder() / export_name(find_weights(model) / backend.tensors, _VERSION)


def make_export(model: str, device: str | None, on_progress: OnProgress | None = None) -> None:
    """Makes the export, if one is of use and missing. Other processes wait for the first."""
    folder = export_folder(model, device)
    if folder is None or folder.exists():
        return
    try:
        write_once(folder, lambda partial: _write(model, partial, on_progress))
    except CancelledError:
        raise
    except Exception as error:  # whatever the cause, torch can still do the work
        log.exception("SAM was not exported")
        text = tr("SAM stays slow: its quick version cannot be made in {folder} ({cause})")
        raise SkyloupeError(text.format(folder=folder.parent, cause=cause_of(error))) from error


def _write(model: str, folder: Path, on_progress: OnProgress | None) -> None:
    from skyloupe_models.sam.onnx_export import export

    export(find_weights(model), folder, on_progress or (lambda *_: None))


def load_export(folder: Path) -> "SamBackend | None":
    """The exported model. None if it is missing, or damaged, in which case it is deleted."""
    from skyloupe_models.sam.onnx_sam import OnnxSam

    if folder.exists():
        try:
            return OnnxSam(folder, model_threads(1))
        except ModelError:
            log.exception("SAM's export is discarded")
            discard(folder)
    return None
