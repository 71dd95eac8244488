"""The geometry of the windows that the loupe gives to SAM."""

from skyloupe.core.box import Box

CLICK_SIDE = 256  # holds a person of up to 150 px, and still resolves one of 15
SMALLEST_SIDE = 48
CONTEXT = 2.5  # a window's side divided by its target's
_ZOOM_SIDES = (96, 128, 192, CLICK_SIDE, 384, 512, 768, 1024)
_SMALLEST_CLICKABLE = 1 / 12  # the share of the view that the smallest window takes


def square(centre: tuple[float, float], side: float, frame: Box) -> Box:
    """A square window, moved or cut to fit the frame. A very large one becomes the whole frame."""
    if side >= 0.55 * frame.longer_side and side > CLICK_SIDE:
        return frame
    side = round(side)
    width, height = min(side, frame.width), min(side, frame.height)
    left = min(max(int(centre[0] - width / 2), 0), frame.width - width)
    top = min(max(int(centre[1] - height / 2), 0), frame.height - height)
    return Box(left, top, left + width, top + height)


def for_click(click: Box, frame: Box, visible: int | None) -> Box:
    """The first window for a click. The user's zoom shows how large the target can be."""
    side = CLICK_SIDE
    if visible:
        wanted = min(max(CLICK_SIDE, visible * _SMALLEST_CLICKABLE), visible)
        side = min(_ZOOM_SIDES, key=lambda step: abs(step - wanted))
    if side >= CLICK_SIDE and frame.longer_side <= 2 * CLICK_SIDE:
        return frame  # small enough to be seen whole without shrinking
    return square(click.centre, side, frame)


def for_target(target: Box, frame: Box) -> Box:
    return square(target.centre, max(CONTEXT * target.longer_side, SMALLEST_SIDE), frame)


def tightened(window: Box, click: Box, target: Box, frame: Box) -> Box:
    """A window of half the size, or less for a very small target.

    It stays centred on the click: a window fitted to a wrong mask makes SAM repeat the mistake.
    """
    side = window.longer_side / 2
    while side >= max(8 * target.longer_side, 2 * SMALLEST_SIDE):
        side /= 2
    return square(click.centre, max(side, SMALLEST_SIDE), frame)


def grown(window: Box, factor: float, frame: Box) -> Box:
    return square(window.centre, factor * window.longer_side, frame)


def can_replace(known: Box, wanted: Box) -> bool:
    """Whether an encoded window is similar enough to be used instead of the wanted one."""
    shift = max(abs(a - b) for a, b in zip(known.centre, wanted.centre, strict=True))
    ratio = known.longer_side / wanted.longer_side
    return 0.85 <= ratio <= 1.2 and shift <= min(wanted.width, wanted.height) / 8


def is_usable_for(window: Box, target: Box, frame: Box) -> bool:
    """Whether the target is well inside the window, and not too small for it."""
    padded = target.grown(window.longer_side // 16, frame)
    return window.covers(padded) and not is_too_large_for(window, target, frame)


def is_too_large_for(window: Box, target: Box, frame: Box) -> bool:
    return window.longer_side > 3 * for_target(target, frame).longer_side
