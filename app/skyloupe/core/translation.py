"""Translates the window's sentences with gettext. Commands and scripts stay in English.

Mark whole sentences, and fill in their `{names}` afterwards: `tr("{item} is gone.").format(...)`.
"""

import gettext
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from io import BytesIO

ENGLISH = "en"
LANGUAGES = {ENGLISH: "English", "zh_CN": "简体中文"}  # each named in its own words

_language = ENGLISH
_override: ContextVar[str | None] = ContextVar("language", default=None)


def tr(sentence: str) -> str:
    return _translations().gettext(sentence) if sentence else ""  # "" is gettext's header


def tr_n(singular: str, plural: str, count: int) -> str:
    """The form of a sentence that suits the count."""
    return _translations().ngettext(singular, plural, count)


def tr_in(context: str, word: str) -> str:
    """Translates a word that has several meanings, such as "Split". The context says which."""
    return _translations().pgettext(context, word)


def translatable(sentence: str) -> str:
    """Marks a constant, which `tr` translates where it is shown."""
    return sentence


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


def in_english() -> AbstractContextManager[None]:
    """Goes round the making of a file's content, which must be the same in every language."""
    return in_language(ENGLISH)


def catalogue_file(code: str) -> Traversable:
    return resources.files("skyloupe_resources") / "translations" / f"{code}.po"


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
