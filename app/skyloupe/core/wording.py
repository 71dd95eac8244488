"""Helpers that format and collect messages."""

from collections.abc import Collection, Iterable, Sequence

from skyloupe.core.translation import english, join_text, tr, tr_in


def counted(count: int, noun: str) -> str:
    """A count with its noun, in English only. Text for the window uses `tr_n`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(names: Iterable[str]) -> str:
    """Names with the language's own comma between them."""
    return join_text(tr_in("between names", ", "), names)


def joined_by_and(names: Iterable[str]) -> str:
    return join_text(tr_in("between names", " and "), names)


def joined_by_or(names: Iterable[str]) -> str:
    return join_text(tr_in("between names", " or "), names)


def shortened(text: str, length: int) -> str:
    """The text on one line, cut at the start, since names usually differ at the end."""
    text = " ".join(text.split())
    return text if len(text) <= length else f"…{text[1 - length :]}"


def listed(heading: str, lines: Sequence[str], most: int = 4, advice: str = "") -> str:
    rest = tr("…and {count:,} more.").format(count=len(lines) - most)
    more = [join_text(" ", filter(None, [rest, advice]))] if len(lines) > most else []
    return join_text("\n", [heading, *lines[:most], *more])


def first_and_more(names: Collection[str]) -> str:
    if len(names) == 1:
        return min(names)
    first = min(names, key=english)
    return tr("{name} and {count:,} more").format(name=first, count=len(names) - 1)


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
        return [
            tr("{places}: {remark}.").format(places=first_and_more(places), remark=remark)
            for remark, places in sorted(self._places.items(), key=lambda x: english(x[0]))
        ]
