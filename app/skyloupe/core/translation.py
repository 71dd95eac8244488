"""Marks the window's sentences for translation with gettext.

Mark whole sentences, and fill in their `{names}` afterwards: `tr("{item} is gone.").format(...)`.
"""

import gettext
from functools import cache

DOMAIN = "skyloupe"


@cache  # gettext looks for its files on every call
def tr(sentence: str) -> str:
    return gettext.dgettext(DOMAIN, sentence)


@cache
def tr_n(singular: str, plural: str, count: int) -> str:
    """The form of a sentence that suits the count."""
    return gettext.dngettext(DOMAIN, singular, plural, count)
