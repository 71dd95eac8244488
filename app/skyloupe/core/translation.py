"""Translates the window's sentences with gettext. Commands and scripts stay in English.

Mark whole sentences, and fill in their `{names}` afterwards: `tr("{item} is gone.").format(...)`.
"""

import gettext
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from importlib import resources
from importlib.resources.abc import Traversable
from io import BytesIO
from typing import Self

ENGLISH = "en"
LANGUAGES = {ENGLISH: "English", "zh_CN": "简体中文"}  # each named in its own words

_language = ENGLISH
_override: ContextVar[str | None] = ContextVar("language", default=None)


class Text(str):
    """Marked text that `localised` can write again in another language.

    So one result can be shown in Chinese and saved in English. `format`, `str`, `join_text` and
    `reworded` keep this ability. An f-string, `+` and the other methods give plain text.
    """

    write: Callable[[], str]  # in the language of the moment

    def __new__(cls, value: str, write: Callable[[], str]) -> Self:
        text = super().__new__(cls, value)
        text.write = write
        return text

    def __str__(self) -> str:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return Text, (self[:], partial(_either, english(self), localised(self)))

    def format(self, /, *args: object, **fields: object) -> str:
        # An error would keep its traceback, and the pictures in it, alive.
        kept = {x: str(y) if isinstance(y, BaseException) else y for x, y in fields.items()}

        def fill(sentence: str) -> str:
            filling = {x: localised(y) if isinstance(y, Text) else y for x, y in kept.items()}
            return str.format(sentence, *args, **filling)

        return Text(fill(self), lambda: fill(localised(self)))


def tr(sentence: str) -> str:
    if isinstance(sentence, Text):  # such as a key from `tr_later`, with its names filled in
        return _now(partial(localised, sentence))
    # "" is gettext's header.
    return _now(lambda: _translations().gettext(sentence)) if sentence else ""


def tr_n(singular: str, plural: str, count: int) -> str:
    """The form of a sentence that suits the count."""
    return _now(lambda: _translations().ngettext(singular, plural, count))


def tr_in(context: str, word: str) -> str:
    """Translates a word that has several meanings, such as "Split". The context says which."""
    return _now(lambda: _translations().pgettext(context, word))


def tr_later(sentence: str) -> str:
    """English text for a constant in a table or a chart. `localised` translates it."""
    return Text(sentence, partial(tr, sentence))


def tr_later_in(context: str, word: str) -> str:
    return Text(word, partial(tr_in, context, word))


def translatable(sentence: str) -> str:
    """Marks a constant, which `tr` translates where it is shown."""
    return sentence


def localised(text: str) -> str:
    """Marked text in the language of the moment. Other text, such as a name, stays as it is."""
    return text.write()[:] if isinstance(text, Text) else text  # a slice is a plain `str`


def english(text: str) -> str:
    """Marked text as a file must have it."""
    with in_english():
        return localised(text)


def join_text(separator: str, parts: Iterable[str]) -> str:
    """`separator.join(parts)`, for marked text that may be saved."""
    texts = list(parts)
    value = separator.join(texts)
    if not any(isinstance(text, Text) for text in (separator, *texts)):
        return value
    return Text(value, lambda: localised(separator).join(map(localised, texts)))


def reworded(text: str, change: Callable[[str], str]) -> str:
    """`change(text)`, such as a part of it, for marked text that may be saved."""
    if not isinstance(text, Text):
        return change(text)
    return Text(change(text), lambda: change(localised(text)))


def language() -> str:
    return _language


def set_language(code: str) -> None:
    """Sets the language of this process, and of the children that it starts from now on."""
    global _language
    _language = code


@contextmanager
def in_language(code: str) -> Iterator[None]:
    """Uses another language in this thread."""
    token = _override.set(code)
    try:
        yield
    finally:
        _override.reset(token)


@contextmanager
def in_english() -> Iterator[None]:
    """Goes round the making of a file's content, which must be the same in every language."""
    with in_language(ENGLISH):
        yield


def catalogue_file(code: str) -> Traversable:
    return resources.files("skyloupe_resources") / "translations" / f"{code}.po"


def _now(write: Callable[[], str]) -> str:
    return write() if _language == ENGLISH else Text(write(), write)


def _either(in_files: str, on_screen: str) -> str:
    return in_files if _override.get() == ENGLISH else on_screen


def _translations() -> gettext.NullTranslations:
    return _load(_override.get() or _language)


@cache
def _load(code: str) -> gettext.NullTranslations:
    """Compiles the catalogue on first use, so that there is no compiled file to go stale."""
    if code == ENGLISH:
        return gettext.NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = BytesIO()
    with catalogue_file(code).open("rb") as file:
        write_mo(compiled, read_po(file), use_fuzzy=False)
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)
