"""Messages that start with a place, such as a file. Their punctuation depends on the language."""

import re
from os.path import commonprefix

from skyloupe.core.translation import english, reworded, tr

_COLON = re.compile(": |\N{FULLWIDTH COLON}")
_FULL_STOPS = ".\N{IDEOGRAPHIC FULL STOP}"


def line_in(path: object, line: int) -> str:
    return tr("{path}, line {line}").format(path=path, line=line)


def with_place(place: object, cause: object) -> str:
    return tr("{place}: {cause}").format(place=place, cause=cause)


def without_place(place: object, message: object) -> str:
    """The message without the place that it starts with. Any other message stays whole."""

    def rest_of(text: str) -> str:
        colon = text.startswith(str(place)) and _COLON.match(text, len(str(place)))
        return text[colon.end() :] if colon else text

    return reworded(str(message), rest_of)


def split_place(message: str) -> tuple[str, str]:
    """A message's place, and the rest without its full stop. The place is empty if it has none."""
    whole = without_full_stop(message)
    # A Chinese file name may hold the Chinese colon. The English shows where such a name ends.
    english_place = "".join(english(whole).split(": ", 1)[:-1])

    def parts(text: str) -> tuple[str, str]:
        shared = commonprefix([text, english_place])  # noqa: RUF071 (by characters, as meant)
        colon = _COLON.search(text, len(shared))
        return (text[: colon.start()], text[colon.end() :]) if colon else ("", text)

    return reworded(whole, lambda x: parts(x)[0]), reworded(whole, lambda x: parts(x)[1])


def without_full_stop(message: object) -> str:
    return reworded(str(message), lambda text: text.rstrip(_FULL_STOPS))


def as_sentence(message: object) -> str:
    """The message with one full stop, whether or not it had one."""
    return tr("{message}.").format(message=without_full_stop(message))
