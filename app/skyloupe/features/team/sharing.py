"""Choosing flights or ranges of them, and sharing them out among people."""

import math
from collections.abc import Container, Iterable, Sequence
from itertools import accumulate

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.core.wording import first_and_more
from skyloupe.media.folders import fold
from skyloupe.project.annotators import annotator_id, distinct, same_annotator
from skyloupe.project.assignments import Assignments, People
from skyloupe.project.audit_record import MAX_NAME
from skyloupe.project.flights import Flight, Flights
from skyloupe.project.store import VERIFIED

Stretch = Sequence[str]  # frames of one flight, in order

_TOLERANCE = 0.1  # of an even share. Within it, no flight is cut.


def choose_stretches(
    flights: Flights, titles: Sequence[str] = (), frames: tuple[int, int] | None = None
) -> list[Stretch]:
    """The flights with these titles, or all. `frames` count from 1, and include both ends."""
    chosen = [_titled(flights, title) for title in dict.fromkeys(titles)] or list(flights)
    if frames is None:
        return [flight.items for flight in chosen]
    first, last = frames
    for flight in chosen:
        if not 1 <= first <= last <= len(flight.items):
            raise SkyloupeError(
                f"{flight.title}: has the frames 1 to {len(flight.items)}, not {first} to {last}."
            )
    return [flight.items[first - 1 : last] for flight in chosen]


def share_out(
    stretches: Sequence[Stretch], people: Sequence[str], overlap: float = 0
) -> dict[str, People]:
    """Gives each person about as many images. With no people, the images are nobody's.

    The end of each stretch, which is its share `overlap`, also goes to the next person.
    """
    if not 0 <= overlap <= 1:
        raise SkyloupeError(tr("An overlap is a share of up to 100%, written as 0.1 or 10%."))
    if overlap and len(people) < 2:
        raise SkyloupeError(tr("An overlap needs at least two people."))
    if not people:
        return {item: () for stretch in stretches for item in stretch}
    plan: dict[str, People] = {}
    for place, share in enumerate(_even_shares(stretches, len(people))):
        pair = people[place], people[(place + 1) % len(people)]
        for stretch in share:
            alone = len(stretch) - math.ceil(round(overlap * len(stretch), 6))
            plan |= dict.fromkeys(stretch[:alone], pair[:1]) | dict.fromkeys(stretch[alone:], pair)
    return plan


def added_to(assignments: Assignments, plan: dict[str, People]) -> dict[str, People]:
    """The plan, with each image also staying with those who have it."""
    return {item: distinct([*assignments.of(item), *people]) for item, people in plan.items()}


def range_around(frames: Stretch, frame: int, others: Container[str]) -> range:
    """The frames on both sides of one, up to where other people's begin or, among theirs, end."""
    is_theirs = frames[frame] in others
    borders = [x for x, item in enumerate(frames) if (item in others) != is_theirs]
    first = max((x + 1 for x in borders if x < frame), default=0)
    return range(first, min((x for x in borders if x > frame), default=len(frames)))


def checked_names(names: Iterable[str], team: Sequence[str]) -> People:
    """The names without repeats. Those of the `team` are written as the team writes them."""
    known = {annotator_id(name): name for name in team}
    tidy = distinct(" ".join(name.split()) for name in names)
    for name in tidy:
        if len(name) > MAX_NAME:
            text = tr("A name may have at most {count} characters.")
            raise SkyloupeError(text.format(count=MAX_NAME))
        if same_annotator(name, VERIFIED) or same_annotator(name, "verified"):
            text = tr("“{name}” stands for the verified masks. Choose another name.")
            raise SkyloupeError(text.format(name=name))
    return tuple(known.get(annotator_id(name), name) for name in tidy)


def _even_shares(stretches: Sequence[Stretch], count: int) -> list[list[Stretch]]:
    """Keeps the stretches whole where that is even enough, since a track ends at a cut."""
    total = sum(map(len, stretches))
    shares: list[list[Stretch]] = [[] for _ in range(count)]
    loads = [0] * count
    for stretch in sorted(stretches, key=len, reverse=True):
        shares[lightest := loads.index(min(loads))].append(stretch)
        loads[lightest] += len(stretch)
    if all(abs(load - total / count) <= _TOLERANCE * total / count for load in loads):
        return shares
    ends, cuts = list(accumulate(map(len, stretches), initial=0)), []
    for even in (math.ceil(place * total / count) for place in range(count + 1)):
        end = min(ends, key=lambda x: abs(x - even))  # which spares somebody a sliver of a flight
        cuts.append(end if abs(end - even) <= _TOLERANCE * total / count else even)
    shares, start = [[] for _ in range(count)], 0
    for stretch in stretches:
        for place, share in enumerate(shares):
            low, high = (max(0, cut - start) for cut in cuts[place : place + 2])
            if part := stretch[low:high]:
                share.append(part)
        start += len(stretch)
    return shares


def _titled(flights: Flights, title: str) -> Flight:
    if found := [x for x in flights if fold(x.title) == fold(title.strip()) or x.id == title]:
        return found[0]
    known = first_and_more([flight.title for flight in flights])
    raise SkyloupeError(f"There is no flight {title}. `skyloupe team status` lists {known}.")
