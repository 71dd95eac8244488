from skyloupe.core.mask import Mask


def iou(first: Mask, second: Mask) -> float | None:
    """Intersection over union, or None if both masks are empty."""
    shared = (first & second).area
    covered = first.area + second.area - shared
    return shared / covered if covered else None
