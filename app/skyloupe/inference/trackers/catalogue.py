"""The trackers that can be run, by name."""

from dataclasses import dataclass, fields, replace
from importlib import resources
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.tracking import TrackerConfig, TrackerSettings

NANO, PUBLISHED = "focustrack-nano", "focustrack"
ENTRY_POINT_GROUP = "skyloupe.trackers"
WHERE_TO_GET_WEIGHTS = (
    "Its authors link FocusTrack_ep0030.pth.tar from github.com/vero1925/FocusTrack; "
    "Skyloupe may not redistribute it."
)

_ALL_SETTINGS = tuple(field.name for field in fields(TrackerSettings))
_NANO_ONLY = "whole_frame", "camera_motion", "size_tolerance"


@dataclass(frozen=True, slots=True)
class TrackerSpec:
    summary: str
    defaults: TrackerSettings | None = None
    adjustable: tuple[str, ...] = ()
    takes_weights: bool = False
    plug_in: EntryPoint | None = None


_BUILT_IN = {
    NANO: TrackerSpec(
        "Built in, and fast on a CPU. It reports absence, and finds the target again.",
        TrackerSettings(
            presence_threshold=0.5,
            largest_factor=24,
            whole_frame=True,
            camera_motion=True,
            size_tolerance=0.4,
        ),
        _ALL_SETTINGS,
        takes_weights=True,
    ),
    PUBLISHED: TrackerSpec(
        f"The published ViT-B model, which needs a weights file. {WHERE_TO_GET_WEIGHTS}",
        TrackerSettings(),
        tuple(name for name in _ALL_SETTINGS if name not in _NANO_ONLY),
        takes_weights=True,
    ),
    "csrt": TrackerSpec("OpenCV's CSRT, as a baseline."),
    "kcf": TrackerSpec("OpenCV's KCF, as a baseline."),
}


def tracker_specs() -> dict[str, TrackerSpec]:
    """Every tracker, by name. It imports no plug-in, since a broken one could crash the window."""
    plug_ins = {
        point.name.lower(): TrackerSpec(
            f"A plug-in: {point.value}", takes_weights=True, plug_in=point
        )
        for point in entry_points(group=ENTRY_POINT_GROUP)
    }
    return _BUILT_IN | {name: spec for name, spec in plug_ins.items() if name not in _BUILT_IN}


def set_up(tracker: str, weights: str | Path | None = None, **changes: Any) -> TrackerConfig:
    """A checked configuration of a tracker. `changes` override its default settings."""
    known = tracker_specs()
    if (spec := known.get(name := tracker.lower())) is None:
        raise SkyloupeError(f"{tracker}: no such tracker. Choose one of {', '.join(known)}.")
    if unknown := [key for key in changes if key not in spec.adjustable]:
        raise SkyloupeError(f"{name} has no setting for {unknown[0].replace('_', ' ')}.")
    if weights is None and name == PUBLISHED:
        raise SkyloupeError(f"{name} needs a weights file. {WHERE_TO_GET_WEIGHTS}")
    if weights is not None:
        if not spec.takes_weights:
            raise SkyloupeError(f"{name} takes no weights file.")
        if not (weights := Path(weights).expanduser().absolute()).is_file():
            raise SkyloupeError(f"{weights}: there is no such file")
    settings = spec.defaults and replace(spec.defaults, **changes)
    return TrackerConfig(name, None if weights is None else str(weights), settings)


def weights_of(setup: TrackerConfig) -> Path | None:
    if setup.weights is None and setup.tracker == NANO:
        return Path(str(resources.files("skyloupe_resources") / "weights" / f"{NANO}.safetensors"))
    return None if setup.weights is None else Path(setup.weights)
