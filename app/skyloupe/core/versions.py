"""The versions that a value has had on two machines, which order its changes without clocks."""

from dataclasses import dataclass
from enum import Enum, auto


class Arrival(Enum):
    """What another machine's version is to this one."""

    KNOWN = auto()
    NEWER = auto()
    CONFLICTING = auto()  # both have changed the value


@dataclass(frozen=True, slots=True)
class Versions:
    """Each version is a digest of the value and a count, since a value can come back."""

    history: tuple[str, ...] = ()  # the last is the present one
    declined: tuple[str, ...] = ()  # conflicting versions, which are not reported twice

    @property
    def digest(self) -> str:
        return _digest_in(self.history[-1]) if self.history else ""

    def at(self, digest: str) -> "Versions":
        """These versions, and a new one if the value has changed since the last."""
        if digest == self.digest:
            return self
        return Versions((*self.history, f"{digest}-{len(self.history)}"), self.declined)

    def after(self, other: "Versions") -> "Versions":
        """Both histories, with this one's present version as the last."""
        return Versions(_joined(other.history, self.history))

    def receive(self, other: "Versions", *, decides: bool) -> tuple[Arrival, "Versions"]:
        """How the other's value compares, and the versions afterwards. Only a newer one is taken.

        After a conflict, the value of the side that `decides` counts as the newer on both.
        """
        ours, theirs = set(self.history), set(other.history)
        if ours < theirs:
            return Arrival.NEWER, Versions(other.history, self.declined)
        if theirs <= ours.union(self.declined):
            return Arrival.KNOWN, self
        if self.digest in map(_digest_in, theirs):  # they have had our value too, and gone on
            return Arrival.NEWER, other.after(self)
        if decides:
            return Arrival.CONFLICTING, self.after(other)
        return Arrival.CONFLICTING, Versions(self.history, _joined(self.declined, other.history))


def _digest_in(version: str) -> str:
    return version.rpartition("-")[0]


def _joined(first: tuple[str, ...], last: tuple[str, ...]) -> tuple[str, ...]:
    known = set(last)
    return *(each for each in first if each not in known), *last
