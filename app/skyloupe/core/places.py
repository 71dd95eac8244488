"""Messages that start with a place, such as a file. Their punctuation depends on the language."""

import re

from skyloupe.core.translation import tr

_COLON = re.compile(": |\N{FULLWIDTH COLON}")
_FULL_STOPS = ".\N{IDEOGRAPHIC FULL STOP}"


def line_in(path: object, line: int) -> str:
    return tr("{path}, line {line}").format(path=path, line=line)


def with_place(place: object, cause: object) -> str:
    return tr("{place}: {cause}").format(place=place, cause=cause)


def without_place(place: object, message: object) -> str:
    """The message without the place that it starts with. Any other message stays whole."""
    text = str(message)
    colon = text.startswith(str(place)) and _COLON.match(text, len(str(place)))
    return text[colon.end() :] if colon else text


def split_place(message: str) -> tuple[str, str]:
    """A message's place, and the rest without its full stop. The place is empty if it has none."""
    *place, rest = _COLON.split(without_full_stop(message), maxsplit=1)
    return "".join(place), rest


def without_full_stop(message: object) -> str:
    return str(message).rstrip(_FULL_STOPS)


def as_sentence(message: object) -> str:
    """The message with one full stop, whether or not it had one."""
    return tr("{message}.").format(message=without_full_stop(message))
