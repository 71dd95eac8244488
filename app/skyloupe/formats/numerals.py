"""Numbers as people and spreadsheets write them."""

import re
import unicodedata

_GROUPING = re.compile(r"^(\d\d?)(?:[\s'](?=\d{3})|[,.](?=\d{3}[,.]))")


def plain(text: str) -> str:
    """With a decimal point, and no grouping where that is beyond doubt, as in `1.200,5`."""
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    return _GROUPING.sub(r"\1", text).replace(",", ".")
