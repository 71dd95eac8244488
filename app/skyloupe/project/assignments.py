"""Who is to annotate which images.

Each change is a new file with the next number, so two leads never write the same file, and no
clock decides which change is the later one.
"""

from collections.abc import Iterable, Mapping
from typing import Annotated

import msgspec

from skyloupe.core.annotation import new_id
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.project.annotators import distinct
from skyloupe.project.audit_record import Name
from skyloupe.project.flights import Flights
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import FORMAT_VERSION, Record, path_text, text_path
from skyloupe.project.signatures import find_signed, signature_of
from skyloupe.project.store import Store

ASSIGNMENTS = "assignments"

People = tuple[str, ...]  # several make an overlap


class _Share(msgspec.Struct):
    annotators: tuple[Name, ...]
    images: dict[str, str]  # each one's signature, by its name


class AssignmentRecord(Record, kw_only=True, omit_defaults=True):
    number: Annotated[int, msgspec.Meta(ge=0)]
    lead: Name | None = None
    shares: list[_Share]
    # The other frames of those flights. Unlike frames that come later, they join no share.
    others: dict[str, str] = msgspec.field(default_factory=dict)


class Assignments:
    """The assignments as they are on disk. A new frame goes with the frame before it."""

    def __init__(self, store: Store, flights: Flights) -> None:
        self._store, self._flights = store, flights
        records, self.problems = read_assignments(store)
        self._number = max((record.number for record in records), default=0)
        self.leads = distinct(store.aliases.annotator(x.lead) for x in records if x.lead)
        self.named = _named_in(store, records) if records else {}  # without the new frames
        self._people = dict(self.named)
        for flight in (each for each in flights if each.is_flight):
            people = next((self.named[x] for x in flight.items if x in self.named), ())
            for item in flight.items:
                people = self._people.setdefault(item, people)
        self.assignees = distinct(x for each in dict.fromkeys(self._people.values()) for x in each)

    def of(self, item: str) -> People:
        return self._people.get(item, ())

    def change(
        self, wanted: Mapping[str, People], lead: str | None, on_progress: OnProgress | None = None
    ) -> None:
        """Saves new assignees for some images. Read the assignments again afterwards."""
        flights = {flight.id: flight for x in wanted if (flight := self._flights.of(x))}
        unnamed = [x for each in flights.values() for x in each.items if x not in self.named]
        people = {**{item: self.of(item) for item in unnamed if self.of(item)}, **wanted}
        items = with_progress(dict.fromkeys([*people, *unnamed]), on_progress)
        signatures = {item: signature_of(self._store.media / item) for item in items}

        def signed(items: Iterable[str]) -> dict[str, str]:
            return {path_text(item): signatures[item] for item in items}

        shares = grouped((names, item) for item, names in people.items())
        record = AssignmentRecord(
            version=FORMAT_VERSION,
            number=self._number + 1,
            lead=lead,
            shares=[_Share(names, signed(items)) for names, items in shares.items()],
            others=signed(item for item in unnamed if item not in people),
        )
        with self._store.writing():
            path = self._store.folder / ASSIGNMENTS / f"{record.number:04}-{new_id()}.json"
            RecordFile(path, AssignmentRecord).write(record)


def read_assignments(store: Store) -> tuple[list[AssignmentRecord], list[SkyloupeError]]:
    """The changes that can be read, oldest first, and what is wrong with the others."""
    records, problems = [], []
    for path in sorted((store.folder / ASSIGNMENTS).glob("[!.]*.json")):
        try:
            records.append(RecordFile(path, AssignmentRecord).read())
        except SkyloupeError as problem:
            problems.append(problem)
    return sorted(filter(None, records), key=lambda record: record.number), problems


def _named_in(store: Store, records: list[AssignmentRecord]) -> dict[str, People]:
    """The assignees of every image that a record names, by its present name."""
    images = store.linker.links.states or store.linker.states_of(None)
    named: dict[str, People] = {}
    present = store.aliases.annotator
    for record in records:
        shares = [(distinct(map(present, x.annotators)), x.images) for x in record.shares]
        people = {text_path(name): names for names, signed in shares for name in signed}
        parts = [record.others, *(signed for _, signed in shares)]
        signatures = {text_path(name): each for part in parts for name, each in part.items()}
        for old, item in find_signed(store.media, images, signatures).items():
            named[item] = people.get(old, named.get(item, ()))
    return named
