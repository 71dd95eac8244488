"""What masks are shown on."""

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.features.comparison.rows import Row
from skyloupe.media.display import Display
from skyloupe.media.picture import Fingerprint, Picture, read_picture

_PLAIN = 56


def backdrop(row: Row, frame: Box) -> tuple[Display, str | None]:
    """The row's image, or else plain grey and the reason for that."""
    reason = "No image was found beside the masks"
    try:
        if row.picture:
            picture = read_picture(row.picture)
            if picture.frame == frame:
                return Display(picture), None
            reason = f"{row.picture}: not the size of its masks"
    except SkyloupeError as problem:
        reason = str(problem)
    plain = np.full((frame.height, frame.width, 3), _PLAIN, np.uint8)
    return Display(Picture(plain, Fingerprint(frame.width, frame.height, ""))), reason
