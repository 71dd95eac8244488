"""Finding SAM's weights and backend from a model's name, folder or file."""

from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined
from skyloupe.inference.hub import CONFIG, TENSORS, HubModel
from skyloupe.inference.sam.backends import BACKENDS, BackendSpec
from skyloupe.media.picture import sha256_of

HUB_MODELS = {
    "tiny": HubModel("SAM 2.1 tiny", "facebook/sam2.1-hiera-tiny", 156),
    "small": HubModel("SAM 2.1 small", "facebook/sam2.1-hiera-small", 184),
    "base-plus": HubModel("SAM 2.1 base-plus", "facebook/sam2.1-hiera-base-plus", 323),
    "large": HubModel("SAM 2.1 large", "facebook/sam2.1-hiera-large", 898),
}
DEFAULT_MODEL = "tiny"


def find_weights(model: str) -> Path:
    """The folder or file of a model's weights, which are downloaded if they are missing."""
    advice = "With --model, you can also choose a folder or file with SAM's weights."
    return listed.fetch(advice=advice) if (listed := _listed(model)) else _local(model)[1]


def backend_of(model: str) -> BackendSpec:
    """The backend that runs a model. It refuses a wrong name or path, and downloads nothing."""
    return BACKENDS["sam2"] if _listed(model) else _local(model)[0]


def _local(model: str) -> tuple[BackendSpec, Path]:
    path = Path(model).expanduser()
    for backend in BACKENDS.values():
        if path.exists() and (weights := backend.locate(path)):
            return backend, weights
    text = tr(
        "{model}: no such model or file. Choose one of {names}, a SAM 2 folder or a SAM 1 .pth "
        "file."
    )
    raise SkyloupeError(text.format(model=model, names=joined(HUB_MODELS)))


def title_of(model: str) -> str:
    if listed := _listed(model):
        return listed.title
    path = Path(model).absolute()
    return path.parent.name if path.name in (CONFIG, TENSORS) else path.name


def identity_of(model: str) -> str:
    """A model's title or, as two files of one name may differ, the hash of its weights."""
    if listed := _listed(model):
        return listed.title
    backend, weights = _local(model)
    return sha256_of(weights / backend.tensors)


def _listed(model: str) -> HubModel | None:
    for name, listed in HUB_MODELS.items():
        if model.lower() in (name, listed.repository, listed.repository.partition("/")[2]):
            return listed
    return None
