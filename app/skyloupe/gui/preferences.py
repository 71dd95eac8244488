"""What is remembered between runs. It is the user's own, so it lives outside every project."""

import contextlib
from pathlib import Path

import msgspec

from skyloupe.core.files import write_atomically
from skyloupe.inference.weights import DEFAULT_MODEL

_PLACES_KEPT = 200


class Place(msgspec.Struct, kw_only=True):
    """Where the user was in one project."""

    media: str
    store: str
    annotator: str
    item: str | None = None
    centre: tuple[float, float] | None = None
    zoom: float | None = None
    references: str | None = None


class Preferences(msgspec.Struct, kw_only=True):
    annotator: str | None = None
    model: str = DEFAULT_MODEL
    theme: str = "system"
    hover_preview: bool = True
    brush_size: int = 3
    shortcuts: dict[str, list[str]] = msgspec.field(default_factory=dict)  # if not the default
    tracker_weights: dict[str, str] = msgspec.field(default_factory=dict)  # the last, by tracker
    segmenter: str | None = None  # the last that loaded, unless it was the built-in one
    geometry: bytes = b""
    panels: bytes = b""
    places: list[Place] = msgspec.field(default_factory=list)  # the latest first
    # By project and then by role, such as "truth": the folders that were compared there.
    folders: dict[str, dict[str, list[str]]] = msgspec.field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> "Preferences":
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return cls()  # conveniences only: none of the user's work is here

    def save(self, path: Path) -> None:
        with contextlib.suppress(OSError, UnicodeError):
            write_atomically(path, msgspec.json.encode(self))

    def place_of(self, media: Path) -> Place | None:
        return next((place for place in self.places if Path(place.media) == media), None)

    def remember(self, place: Place) -> None:
        others = (other for other in self.places if other.media != place.media)
        self.places = [place, *others][:_PLACES_KEPT]
