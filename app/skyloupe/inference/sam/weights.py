"""From a model's name, folder or file to weights on this disk."""

import json
from pathlib import Path

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import read_limited
from skyloupe.inference.hub import CONFIG, TENSORS, HubModel, OnDownload
from skyloupe.media.picture import sha256_of

HUB_MODELS = {
    "tiny": HubModel("SAM 2.1 tiny", "facebook/sam2.1-hiera-tiny", 156),
    "small": HubModel("SAM 2.1 small", "facebook/sam2.1-hiera-small", 184),
    "base-plus": HubModel("SAM 2.1 base-plus", "facebook/sam2.1-hiera-base-plus", 323),
    "large": HubModel("SAM 2.1 large", "facebook/sam2.1-hiera-large", 898),
}
DEFAULT_MODEL = "tiny"


def find_weights(model: str, on_download: OnDownload | None = None) -> Path:
    """A SAM 2 folder or a SAM 1 file. The network is used only for what is not here yet."""
    listed = _listed(model)
    advice = "Check the network, or choose a folder or file with SAM's weights."
    return listed.fetch(on_download, advice) if listed else _local(model)


def check_model(model: str) -> None:
    """Refuses a wrong name or folder, with no download."""
    if not _listed(model):
        _local(model)


def _local(model: str) -> Path:
    path = Path(model).expanduser()
    if path.is_file() and path.name not in (CONFIG, TENSORS):
        return path
    if not path.exists():
        raise SkyloupeError(
            f"{model}: no such model or file. Choose one of {', '.join(HUB_MODELS)}, "
            "a SAM 2 folder or a SAM 1 .pth file."
        )
    return _checked_folder(path if path.is_dir() else path.parent)


def title_of(model: str) -> str:
    if listed := _listed(model):
        return listed.title
    path = Path(model).absolute()
    return path.parent.name if path.name in (CONFIG, TENSORS) else path.name


def identity_of(model: str) -> str:
    """Tells models apart. Two files of one name may hold different weights."""
    if listed := _listed(model):
        return listed.title
    path = _local(model)
    return sha256_of(path if path.is_file() else path / TENSORS)


def _listed(model: str) -> HubModel | None:
    for name, listed in HUB_MODELS.items():
        if model.lower() in (name, listed.repository, listed.repository.partition("/")[2]):
            return listed
    return None


def _checked_folder(folder: Path) -> Path:
    if missing := [name for name in (CONFIG, TENSORS) if not (folder / name).is_file()]:
        raise SkyloupeError(
            f"{folder}: no {' or '.join(missing)} here. A SAM 2 folder holds both; "
            "for SAM 1, choose the .pth file itself."
        )
    try:
        kind = json.loads(read_limited(folder / CONFIG, 10**6))["model_type"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise SkyloupeError(f"{folder / CONFIG}: damaged ({cause_of(error)})") from error
    if kind not in ("sam2", "sam2_video"):
        raise SkyloupeError(
            f"{folder}: holds a {kind!r} model, not SAM 2. SAM 1 loads from its .pth file."
        )
    return folder
