"""Small helpers that format messages."""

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
