"""Every model that Skyloupe knows by name, and whether it is on this machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.tracking import TrackerConfig
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined
from skyloupe.inference.detectors.weights import DEFAULT_DETECTOR, HUB_DETECTOR
from skyloupe.inference.hub import HubModel
from skyloupe.inference.sam.weights import DEFAULT_MODEL, HUB_MODELS
from skyloupe.inference.segmenters.backbone_weights import HUB_DINO, TIMM_BACKBONES, timm_model
from skyloupe.inference.segmenters.messages import DEFAULT_NETWORK, DINO_BACKBONE, NETWORKS, STARTER
from skyloupe.inference.trackers.catalogue import NANO, PUBLISHED, weights_of

DEFAULT_DOWNLOADS = (
    DEFAULT_MODEL,
    DEFAULT_DETECTOR,
    NETWORKS[DEFAULT_NETWORK].backbone,
    DINO_BACKBONE,
)  # all that the defaults download


@dataclass(frozen=True, slots=True)
class KnownModel:
    name: str
    use: str
    source: str
    megabytes: float | None
    licence: str
    hub: HubModel | None = None
    built_in: Path | None = None

    @property
    def path(self) -> Path | None:
        return self.hub.cached() if self.hub else self.built_in

    @property
    def state(self) -> str:
        if self.hub:
            return "downloaded" if self.path else "not downloaded"
        return "built in" if self.built_in else "your own file"


def known_models() -> list[KnownModel]:
    return [
        *(_from_hub(name, tr("SAM 2.1 masks"), hub) for name, hub in HUB_MODELS.items()),
        _from_hub(DEFAULT_DETECTOR, tr("finding people in colour"), HUB_DETECTOR),
        _from_hub(DINO_BACKBONE, tr("training on large targets"), HUB_DINO),
        *(_backbone(hub) for name in TIMM_BACKBONES if (hub := timm_model(f"timm/{name}"))),
        _built_in("finding people", STARTER),
        _built_in("tracking", weights_of(TrackerConfig(NANO, None, None))),
        KnownModel("sam1", "SAM 1 masks", "Meta's .pth files", None, "Apache-2.0"),
        KnownModel(PUBLISHED, "tracking", "github.com/vero1925/FocusTrack", None, "its authors'"),
    ]


def choose_models(names: Sequence[str]) -> list[KnownModel]:
    """The models of these names, which may also be `all`, or `timm/NAME` for any backbone."""
    known = known_models()
    chosen: list[KnownModel] = []
    for name in map(str.lower, names):
        if matches := [each for each in known if name in ("all", each.name, each.source)]:
            chosen += matches
        elif hub := timm_model(name):
            chosen.append(_backbone(hub))
        else:
            raise SkyloupeError(
                f"{name}: no such model. Choose from {', '.join(each.name for each in known)}, "
                "all, or timm/NAME.TAG for another backbone."
            )
    return list(dict.fromkeys(chosen))


def hub_model(repository: str) -> HubModel:
    """The model in this repository, which must be a listed one or one of timm's."""
    for model in choose_models([repository]):
        if model.hub and model.source == repository:
            return model.hub
    raise SkyloupeError(f"{repository}: not the repository of a model that Skyloupe uses.")


def missing_defaults() -> list[KnownModel]:
    """The models that the default settings need, and that are not on this machine."""
    return [model for model in choose_models(DEFAULT_DOWNLOADS) if not model.path]


def _from_hub(name: str, use: str, hub: HubModel) -> KnownModel:
    return KnownModel(name, use, hub.repository, hub.megabytes, hub.licence, hub)


def _backbone(hub: HubModel) -> KnownModel:
    families = dict.fromkeys(x.family for x in NETWORKS.values() if x.backbone == hub.title)
    use = tr("training {networks}").format(networks=joined(families))
    return _from_hub(hub.title, use if families else tr("training with --backbone"), hub)


def _built_in(use: str, path: Path | None) -> KnownModel:
    assert path
    megabytes = round(path.stat().st_size / 1e6, 1) if path.is_file() else None
    return KnownModel(path.stem, use, "Skyloupe", megabytes, "Apache-2.0", built_in=path)
