"""The user's preferences, which are stored outside every project."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from skyloupe.core.files import move, write_atomically
from skyloupe.core.windows import with_retries
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.inference.sam.weights import DEFAULT_MODEL
from skyloupe.media.palettes import Palette
from skyloupe.metrics.tracks import Protocol
from skyloupe.reports.versus import Pairing

_MAX_RECENT = 200
_LOCK_SECONDS = 1

_Json = dict[str, Any]


class RecentProject(msgspec.Struct, kw_only=True):
    """A recent project, with the image and the view that were last shown."""

    media: str
    store: str
    annotator: str
    item: str | None = None
    centre: tuple[float, float] | None = None
    zoom: float | None = None
    references: str | None = None


class OwnTracker(msgspec.Struct, frozen=True):
    """The user's own tracker, as it was typed into the dialog that runs it."""

    source: str = ""  # a file or a module
    name: str = ""
    arguments: str = ""


class VideoPlace(msgspec.Struct, kw_only=True):
    """Where the Tracks tab was last, in a set of sequences."""

    sequence: str
    frame: int
    tracker: str | None  # its folder
    protocol: Protocol
    palette: Palette
    stretch: bool
    channel: Channel
    pairing: Pairing
    any_length: bool


class Preferences(msgspec.Struct, kw_only=True):
    annotator: str | None = None
    model: str = DEFAULT_MODEL
    theme: str = "system"
    language: str = "system"
    hover_preview: bool = True
    filmstrip: bool = True
    ghosts: bool = False
    search_missed: bool = True
    brush_size: int = 3
    shortcuts: dict[str, list[str]] = msgspec.field(default_factory=dict)  # if not the default
    tracker_weights: dict[str, str] = msgspec.field(default_factory=dict)  # the last, by tracker
    own_tracker: OwnTracker = OwnTracker()  # the last
    segmenter: str | None = None  # the last that loaded, unless it was the built-in one
    detector: str | None = None  # the same, of the detector's folder
    dismissed_gpu_reason: str | None = None  # why the card is unused, which need not be said again
    geometry: bytes = b""
    panels: bytes = b""
    places: list[RecentProject] = msgspec.field(default_factory=list)  # the latest first
    video_places: dict[str, VideoPlace] = msgspec.field(default_factory=dict)  # by the set's path
    was_in_tracks: bool = False  # whether the window was closed on the Tracks tab
    # By project and then by role, such as "truth": the folders that were compared there.
    folders: dict[str, dict[str, list[str]]] = msgspec.field(default_factory=dict)
    names: dict[str, str] = msgspec.field(default_factory=dict)  # of models and trackers, by path
    columns: dict[str, list[str]] = msgspec.field(default_factory=dict)  # their keys, by table
    # By folder of media: the stores that hold work on it, and are kept apart from it.
    stores: dict[str, list[str]] = msgspec.field(default_factory=dict)

    def place_of(self, media: Path) -> RecentProject | None:
        return next((place for place in self.places if Path(place.media) == media), None)

    def remember(self, place: RecentProject) -> None:
        others = (other for other in self.places if other.media != place.media)
        self.places = [place, *others][:_MAX_RECENT]

    def remember_store(self, media: Path, store: Path) -> None:
        if str(store) not in (known := self.stores.get(str(media), [])):
            self.stores[str(media)] = [*known, str(store)]

    def forget_store(self, store: Path) -> None:
        self.stores = {x: [z for z in y if z != str(store)] for x, y in self.stores.items()}

    def rename_media(self, old: Path, new: Path) -> None:
        for place in self.places:
            if Path(place.media) == old:
                place.media = str(new)
        for store in self.stores.pop(str(old), ()):
            if not Path(store).is_relative_to(old):
                self.remember_store(new, Path(store))


class PreferencesFile:
    """The file of preferences. It is shared, so each window saves only its own changes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.preferences = self._read() or Preferences()
        self._base = _as_json(self.preferences)

    def save(self) -> None:
        """Saves our changes, and loads the places and stores that other windows have saved."""
        with suppress(OSError):  # which includes waiting too long for the lock
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._path.with_suffix(".lock"), timeout=_LOCK_SECONDS):
                merged = self._merged()
                # The standard library's JSON, since it can hold paths that are not UTF-8.
                write_atomically(self._path, json.dumps(msgspec.to_builtins(merged)).encode())
            self.preferences.places, self.preferences.stores = merged.places, merged.stores
            self._base = _as_json(self.preferences)

    def _merged(self) -> Preferences:
        mine, base = _as_json(self.preferences), self._base
        if not (stored := self._read()) and self._path.exists():
            move(self._path, self._path.with_suffix(".damaged"))  # it may list where work is kept
        merged = _merge(base, mine, _as_json(stored) if stored else base)
        latest = list(mine["places"])[:1]
        if latest != list(base["places"])[:1] and latest and latest[0] in merged["places"]:
            merged["places"] = {latest[0]: None} | merged["places"]
        merged["places"] = [place for (place,) in merged["places"].values()][:_MAX_RECENT]
        merged["stores"] = {x: list(stores) for x, stores in merged["stores"].items() if stores}
        return msgspec.convert(merged, Preferences)

    def _read(self) -> Preferences | None:
        try:
            stored = dict(json.loads(with_retries(self._path.read_bytes)))
        except (OSError, ValueError, TypeError, RecursionError):
            return None  # the defaults will do, since this file holds no annotations
        preferences = Preferences()
        for name in stored.keys() & Preferences.__struct_fields__:
            with suppress(msgspec.ValidationError):  # one wrong value must not cost the others
                single = msgspec.convert({name: stored[name]}, Preferences, strict=False)
                setattr(preferences, name, getattr(single, name))
        if "stores" not in stored:  # version 0.1 kept one with each place
            pairs = [(place.media, place.store) for place in preferences.places]
            pairs += [(x, y) for x, z in preferences.folders.items() for y in z.get("store", ())]
            for media, store in ((Path(media), Path(store)) for media, store in pairs):
                if not media.is_relative_to(store.parent):
                    preferences.remember_store(media, store)
        return preferences


def _as_json(preferences: Preferences) -> _Json:
    """The preferences as JSON, with the lists that merge by entry turned into dicts."""
    data: _Json = json.loads(json.dumps(msgspec.to_builtins(preferences)))
    data["places"] = {place["media"]: [place] for place in data["places"]}  # each as one value
    data["stores"] = {x: dict.fromkeys(stores, True) for x, stores in data["stores"].items()}
    return data


def _merge(base: _Json, mine: _Json, theirs: _Json) -> _Json:
    """A three-way merge: `theirs`, with the changes from `base` to `mine` applied."""
    merged = {key: value for key, value in theirs.items() if key in mine or key not in base}
    for key, value in mine.items():
        if isinstance(value, dict) and key in theirs:
            merged[key] = _merge(base.get(key, {}), value, theirs[key])
        elif key not in base or value != base[key]:
            merged[key] = value
    return merged
