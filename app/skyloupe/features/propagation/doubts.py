"""The reasons to look closely at a carried mask. Files hold them in English."""

from skyloupe.core.translation import tr, translatable

OVERLAPPING = translatable("Overlaps another")
UNSURE_OUTLINE = translatable("SAM is not sure of the outline")
FOUND_AGAIN = translatable("Found again")
LARGER = translatable("Much larger than before")
SMALLER = translatable("Much smaller than before")
CONFUSED_WITH_TRACK = translatable("It could not be told from track {number}")
CONTINUED_AS_TRACK = translatable("It goes on as track {number}")


def describe_doubt(doubt: str) -> str:
    """A stored doubt in the window's language."""
    start, _, number = doubt.rpartition(" ")
    if (sentence := start + " {number}") in (CONFUSED_WITH_TRACK, CONTINUED_AS_TRACK):
        return tr(sentence).format(number=number)
    return tr(doubt)
