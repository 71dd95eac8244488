"""The clicks and the box that prompt SAM for one object."""

from dataclasses import dataclass, replace

from skyloupe.core.box import Box


@dataclass(frozen=True, slots=True)
class Click:
    """A pixel that belongs to the object or, if not `positive`, does not."""

    x: int
    y: int
    positive: bool = True

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, self.x + 1, self.y + 1)


@dataclass(frozen=True, slots=True)
class Prompt:
    clicks: tuple[Click, ...] = ()
    box: Box | None = None

    def with_click(self, click: Click) -> "Prompt":
        return replace(self, clicks=(*self.clicks, click))

    @property
    def extent(self) -> Box:
        """The bounds of everything that SAM has to see."""
        parts = [click.box for click in self.clicks] + ([self.box] if self.box else [])
        if not parts:
            raise ValueError("a prompt needs a click or a box")
        return Box.hull_of(parts)
