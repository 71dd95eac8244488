"""Helpers that format and collect messages."""

from collections.abc import Collection, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, length: int) -> str:
    """The text on one line, cut at the start, since names usually differ at the end."""
    text = " ".join(text.split())
    return text if len(text) <= length else f"…{text[1 - length :]}"


def listed(heading: str, lines: Sequence[str], most: int = 4, advice: str = "") -> str:
    more = [f"…and {len(lines) - most:,} more. {advice}".strip()] if len(lines) > most else []
    return "\n".join([heading, *lines[:most], *more])


def first_and_more(names: Collection[str]) -> str:
    return min(names) + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")


class Remarks:
    """Collects remarks about files, so that each is made once for all the files that it fits."""

    def __init__(self) -> None:
        self._places: dict[str, set[str]] = {}

    def add(self, place: str, remark: str) -> None:
        self._places.setdefault(remark, set()).add(place)

    def about(self, place: str) -> list[str]:
        return [remark for remark, places in self._places.copy().items() if place in places]

    def take_all(self) -> list[tuple[str, str]]:
        """Removes and returns each place and remark, for a worker to send to the main process."""
        taken, self._places = self._places, {}
        return [(place, remark) for remark, places in taken.items() for place in places]

    def lines(self) -> list[str]:
        return [f"{first_and_more(x)}: {remark}." for remark, x in sorted(self._places.items())]
