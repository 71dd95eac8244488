"""Numbers as people and spreadsheets write them."""

import re
import unicodedata

_GROUPING = re.compile(r"^(\d\d?)(?:[\s'](?=\d{3})|[,.](?=\d{3}[,.]))")


def normalise(text: str) -> str:
    """A number with a decimal point, and without grouping that is clear, as in `1.200,5`."""
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    return _GROUPING.sub(r"\1", text).replace(",", ".")
