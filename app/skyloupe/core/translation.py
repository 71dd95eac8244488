"""Marks the window's sentences for translation with gettext.

Mark whole sentences, and fill in their `{names}` afterwards: `tr("{item} is gone.").format(...)`.
"""

import gettext

DOMAIN = "skyloupe"


def tr(sentence: str) -> str:
    return gettext.dgettext(DOMAIN, sentence)


def tr_n(singular: str, plural: str, count: int) -> str:
    """The form of a sentence that suits the count."""
    return gettext.dngettext(DOMAIN, singular, plural, count)
