"""Reads what decides a project's flights, and reads again only the files that have changed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from threading import Lock
from typing import NamedTuple

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.media.frame_origin import FrameOrigin, read_origin
from skyloupe.project.attributes import read_attributes
from skyloupe.project.flights import Flights, group_flights
from skyloupe.project.image_hashes import FileState, state_of
from skyloupe.project.store import Store

_READING, _GROUPING = Lock(), Lock()  # shared by all, so that a project can be pickled


class _Facts(NamedTuple):
    image_state: FileState | None
    record_state: FileState | None
    attributes: Mapping[str, str]
    origin: FrameOrigin | None


_UNREAD = _Facts(None, None, {}, None)


class FlightIndex:
    """The flights of all of a store's images. Any thread may use it."""

    def __init__(self, store: Store, items: Sequence[str] = ()) -> None:
        self._store, self._items = store, items
        self._facts: dict[str, _Facts] = {}
        self._grouped: tuple[Sequence[str], Flights] = (), Flights()

    @property
    def known(self) -> Flights:
        """The flights as of the last `read`. An image that was never read goes by its name."""
        if self._grouped[0] is not self._items:
            with _GROUPING:
                if self._grouped[0] is not self._items:
                    self._group()
        return self._grouped[1]

    def set_items(self, items: Sequence[str]) -> None:
        """After the images were listed again. What was read of them is kept."""
        if items != self._items:
            self._items = items

    def read(self, on_progress: OnProgress | None = None) -> Flights:
        """The flights as they are on disk. It is the same object while nothing has changed."""
        with _READING:
            facts = {x: self._facts_of(x) for x in with_progress(self._items, on_progress)}
            if facts != self._facts:
                with _GROUPING:
                    self._facts = facts
                    self._group()
            return self.known

    def _group(self) -> None:
        items, old = self._items, self._grouped[1]
        facts = ((item, self._facts.get(item, _UNREAD)) for item in items)
        flights = group_flights((item, each.attributes, each.origin) for item, each in facts)
        self._grouped = items, old if list(flights) == list(old) else flights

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
