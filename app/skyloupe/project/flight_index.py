"""Reads what decides a project's flights, and reads again only the files that have changed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from threading import Lock
from typing import NamedTuple

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.media.frame_origin import FrameOrigin, read_origin
from skyloupe.project.attributes import read_attributes
from skyloupe.project.flights import Flights, group_flights
from skyloupe.project.image_hashes import FileState, state_of
from skyloupe.project.store import Store

_READING = Lock()  # shared by all, so that a project can be pickled


class _Facts(NamedTuple):
    image_state: FileState | None
    record_state: FileState | None
    attributes: Mapping[str, str]
    origin: FrameOrigin | None


class FlightIndex:
    """The flights of all of a store's images. Any thread may use it."""

    def __init__(self, store: Store, items: Sequence[str]) -> None:
        self._store, self._items = store, items
        self._facts: dict[str, _Facts] = {}
        self._flights: Flights | None = None

    @property
    def known(self) -> Flights:
        """The result of the last `read`. Before the first, the flights that the names give."""
        if self._flights is None:
            by_name = group_flights((item, {}, None) for item in self._items)
            self._flights = self._flights or by_name  # unless a `read` has ended meanwhile
        return self._flights

    def read(self, on_progress: OnProgress | None = None) -> Flights:
        """The flights as they are on disk. It is the same object while nothing has changed."""
        with _READING:
            facts = {}
            for done, item in enumerate(self._items, 1):
                facts[item] = self._facts_of(item)
                if on_progress:
                    on_progress(done, len(self._items))
            if facts != self._facts:
                flights = group_flights((x, y.attributes, y.origin) for x, y in facts.items())
                if self._flights is None or list(flights) != list(self._flights):
                    self._flights = flights
                self._facts = facts
            return self.known

    def _facts_of(self, item: str) -> _Facts:
        image, record = self._store.media / item, self._store.item_file(item)
        image_state, record_state = state_of(image), state_of(record.path)
        old = self._facts.get(item)
        if old and (old.image_state, old.record_state) == (image_state, record_state):
            return old
        attributes: Mapping[str, str] = {}
        with suppress(SkyloupeError):  # reported where the image is listed
            attributes = read_attributes(record)
        return _Facts(image_state, record_state, attributes, read_origin(image))
