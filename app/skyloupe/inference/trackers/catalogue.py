"""The trackers that can be run, by name."""

import ast
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from importlib import resources
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from skyloupe.core.arguments import parse_switch, parse_value
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import read_limited, storable_name
from skyloupe.core.tracking import TrackerConfig, TrackerSettings
from skyloupe.core.translation import join_text, tr, tr_later
from skyloupe.core.wording import joined

NANO, PUBLISHED = "focustrack-nano", "focustrack"
NANO_WEIGHTS = Path(str(resources.files("skyloupe_resources") / "weights" / f"{NANO}.safetensors"))
ENTRY_POINT_GROUP = "skyloupe.trackers"
WHERE_TO_GET_WEIGHTS = tr_later(
    "Its authors link FocusTrack_ep0030.pth.tar from github.com/vero1925/FocusTrack; Skyloupe may "
    "not redistribute it."
)

_MAX_SOURCE_BYTES = 5_000_000
_ALL_SETTINGS = tuple(field.name for field in fields(TrackerSettings))
_NANO_ONLY = "whole_frame", "camera_motion", "size_tolerance"


@dataclass(frozen=True, slots=True)
class TrackerSpec:
    summary: str  # for `localised`
    defaults: TrackerSettings | None = None
    adjustable: tuple[str, ...] = ()
    takes_weights: bool = False
    target: str | None = None  # MODULE:CLASS or FILE.py:CLASS, unless it is built in


_BUILT_IN = {
    NANO: TrackerSpec(
        tr_later("Built in, and fast on a CPU. It reports absence, and finds the target again."),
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
        tr_later("The published ViT-B model, which needs a weights file. {where}").format(
            where=WHERE_TO_GET_WEIGHTS
        ),
        TrackerSettings(),
        tuple(name for name in _ALL_SETTINGS if name not in _NANO_ONLY),
        takes_weights=True,
    ),
    "csrt": TrackerSpec(tr_later("OpenCV's CSRT, as a baseline.")),
    "kcf": TrackerSpec(tr_later("OpenCV's KCF, as a baseline.")),
}


def tracker_specs() -> dict[str, TrackerSpec]:
    """Every tracker, by name. It imports no plug-in, since a broken one could crash the window."""
    plug_ins = {
        point.name.lower(): TrackerSpec(
            tr_later("A plug-in: {target}").format(target=point.value),
            takes_weights=True,
            target=f"{point.module}:{point.attr}",
        )
        for point in entry_points(group=ENTRY_POINT_GROUP)
    }
    return _BUILT_IN | {name: spec for name, spec in plug_ins.items() if name not in _BUILT_IN}


def spec_of(name: str) -> TrackerSpec:
    """The tracker that a `TrackerConfig` names."""
    if ":" in name:
        return TrackerSpec(tr_later("A class of your own."), takes_weights=True, target=name)
    if spec := _BUILT_IN.get(name) or tracker_specs().get(name):
        return spec
    text = tr(
        "{name}: no such tracker. Choose one of {trackers}, or give FILE.py:CLASS or MODULE:CLASS."
    )
    raise SkyloupeError(text.format(name=name, trackers=joined(tracker_specs())))


def set_up(
    tracker: str,
    weights: str | Path | None = None,
    arguments: Mapping[str, str] | None = None,
    **changes: Any,
) -> TrackerConfig:
    """A checked configuration of a tracker. It runs none of the user's code.

    `arguments` go to the user's class. For a built-in tracker they are settings, as `changes` are.
    """
    name, file = _name_and_file(tracker)
    spec, arguments = spec_of(name), dict(arguments or {})
    if "weights" in arguments and weights is not None:
        raise SkyloupeError(tr("Give the weights once, as a file or as an argument."))
    if not spec.target:
        changes, arguments = _as_settings(name, spec, arguments) | changes, {}
    if unknown := [key for key in changes if key not in spec.adjustable]:
        advice = " Use --set for the arguments of its class." if spec.target else ""
        raise SkyloupeError(f"{name} has no setting for {unknown[0].replace('_', ' ')}.{advice}")
    if weights is None and name == PUBLISHED:
        text = tr("{name} needs a weights file. {where}")
        raise SkyloupeError(text.format(name=name, where=WHERE_TO_GET_WEIGHTS))
    if weights is not None:
        if not spec.takes_weights:
            raise SkyloupeError(tr("{name} takes no weights file.").format(name=name))
        if not (weights := Path(weights).expanduser().absolute()).is_file():
            raise SkyloupeError(tr("{path}: there is no such file").format(path=weights))
    settings = spec.defaults and replace(spec.defaults, **changes)
    return TrackerConfig(name, None if weights is None else str(weights), settings, arguments, file)


def classes_in(file: Path) -> list[str]:
    """The classes in a file that may be trackers. The file is read, and not run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(read_limited(file, _MAX_SOURCE_BYTES))
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError, SkyloupeError):
        return []  # reported when it is run
    classes = [x for x in module.body if isinstance(x, ast.ClassDef)]
    methods: dict[str, set[str]] = {}
    for each in classes:
        inherited = (methods.get(getattr(base, "id", ""), ()) for base in each.bases)
        methods[each.name] = {getattr(x, "name", "") for x in each.body}.union(*inherited)
    return [name for name in methods if {"start", "update"} <= methods[name]] or list(methods)


def _name_and_file(tracker: str) -> tuple[str, str | None]:
    """The name for a `TrackerConfig`, and the whole path of its file if it has one."""
    source, colon, name = tracker.rpartition(":")  # the last, since a Windows drive has one too
    if tracker.lower().endswith(".py"):
        source, name = tracker, ""
    elif not colon:
        return tracker.lower(), None
    if not source.lower().endswith(".py"):
        if not all(part.isidentifier() for part in f"{source}.{name}".split(".")):
            text = tr("{tracker}: name your tracker as FILE.py:CLASS or MODULE:CLASS.")
            raise SkyloupeError(text.format(tracker=tracker))
        return tracker, None
    if not (file := Path(source).expanduser()).is_file():
        raise SkyloupeError(tr("{path}: there is no such file").format(path=source))
    if not name:
        if len(classes := classes_in(file)) != 1:
            text = tr("{path}: say which class to run, as {file}:CLASS.")
            parts = [text.format(path=source, file=file.name)]
            parts += [tr("It has {classes}.").format(classes=joined(classes))] if classes else []
            raise SkyloupeError(join_text(" ", parts))
        name = classes[0]
    file = file.resolve()
    return storable_name(f"{file.name}:{name}"), str(file)


def _as_settings(name: str, spec: TrackerSpec, arguments: Mapping[str, str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, text in arguments.items():
        if key not in spec.adjustable:
            known = joined(spec.adjustable) or tr("none")
            text = tr("{name} has no setting {key}. It has {known}.")
            raise SkyloupeError(text.format(name=name, key=key, known=known))
        if isinstance(getattr(spec.defaults, key), bool):
            settings[key] = parse_switch(key, text)
        elif type(value := parse_value(text)) in (int, float):
            settings[key] = value
        else:
            raise SkyloupeError(tr("{key} must be a number, not {text}").format(key=key, text=text))
    return settings


def weights_of(setup: TrackerConfig) -> Path | None:
    if setup.weights is None and setup.tracker == NANO:
        return NANO_WEIGHTS
    return None if setup.weights is None else Path(setup.weights)
