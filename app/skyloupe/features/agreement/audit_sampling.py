"""Drawing a sample that the seed alone decides, on any machine and with any library version."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping


def draw_sample(strata: Mapping[str, str], count: int, seed: int) -> list[str]:
    """`strata` gives each candidate's stratum. Each gets its share, and if possible a place."""
    members = defaultdict(list)
    for item in sorted(strata, key=lambda item: _ticket(seed, item)):
        members[strata[item]].append(item)
    quotas = {name: count * len(items) / len(strata) for name, items in members.items()}
    places = dict.fromkeys(members, 1 if count >= len(members) else 0)
    while sum(places.values()) < count:
        places[max(places, key=lambda name: quotas[name] - places[name])] += 1
    return [item for name, items in members.items() for item in items[: places[name]]]


def _ticket(seed: int, item: str) -> bytes:
    return hashlib.sha256(f"{seed}:{item}".encode(errors="replace")).digest()
