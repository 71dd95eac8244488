"""What all figures for print share: sizes, type, a legend below, and the file's bytes.

Sizes are in inches, and type is in points. The same figure always gives the same bytes.
"""

import io
import math
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.figure import Figure, SubFigure
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from skyloupe.core.files import storable_name
from skyloupe.core.translation import in_english, localised
from skyloupe.core.wording import shortened
from skyloupe.reports.fonts import CJK_FAMILY, CJK_FONT_FILE
from skyloupe.reports.rendered import PNG_TAG, RenderedFigure

COLUMN_WIDTH, PAGE_WIDTH = 3.25, 6.875  # as CVPR has them; IEEE's are a little wider
TYPE_SIZE = 8
LINE_HEIGHT = 1.25 * TYPE_SIZE / 72

_DPI = 600
_LONGEST_TEXT = 120
_KEY_WIDTH, _KEY_GAP, _COLUMN_GAP = 2.8, 0.5, 1.0  # in a legend, as multiples of the type size
_SETTINGS: dict[Any, object] = {
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "svg.fonttype": "none",  # text stays text, so the browser's fonts can show any name
    "svg.hashsalt": "skyloupe",  # makes the ids repeatable
    "text.parse_math": False,
    "text.hinting": "none",  # so that text is as wide in a PNG as it was measured
    # Fonts that come with the program, so that a figure is the same on every machine.
    "font.family": ["DejaVu Sans", CJK_FAMILY, "sans-serif"],
    "font.size": TYPE_SIZE,
    "axes.titlesize": TYPE_SIZE + 0.5,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#d9d9d9",
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.5,
}
_METADATA: dict[str, dict[str, str | None]] = {
    "pdf": {"CreationDate": None, "Creator": None},
    "svg": {"Date": None, "Creator": None},
    "png": {"Software": PNG_TAG},
}
_SETTINGS_LOCK = threading.Lock()  # matplotlib's settings are global

font_manager.fontManager.addfont(CJK_FONT_FILE)


@contextmanager
def print_style() -> Iterator[None]:
    """Draw inside this. It also sets aside the user's own `matplotlibrc`."""
    with (
        _SETTINGS_LOCK,
        in_english(),
        matplotlib.style.context(["default", _SETTINGS]),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `finish` reports them
        yield


def finish(figure: Figure, kind: str, dpi: int = _DPI) -> RenderedFigure:
    data = io.BytesIO()
    figure.savefig(data, format=kind, dpi=dpi, metadata=_METADATA[kind])
    missing = {character for text in figure.findobj(Text) for character in text.get_text()}
    for family in matplotlib.rcParams["font.family"]:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        font = font_manager.get_font(path)
        missing = {x for x in missing if x.strip() and not font.get_char_index(ord(x))}
    return RenderedFigure(data.getvalue(), frozenset(() if kind == "svg" else missing))


def text_width(text: str, size: float = TYPE_SIZE) -> float:
    font = font_manager.FontProperties(size=size)
    lines = text.split("\n")
    return max(text_to_path.get_text_width_height_descent(x, font, False)[0] for x in lines) / 72


def wrapped(text: str, width: float, size: float = TYPE_SIZE) -> str:
    """The text in lines that fit the width. They end between words, or else wherever they must."""
    printable = "".join(x if x.isprintable() else " " for x in storable_name(localised(text)))
    text = shortened(printable, _LONGEST_TEXT)
    if text_width(text, size) <= width:
        return text
    lines = [""]
    for word in re.split(r"(?<=[ _/-])", text):
        for piece in [word] if text_width(word.strip(), size) <= width else word:
            if lines[-1] and text_width((lines[-1] + piece).strip(), size) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def add_legend(
    figure: Figure | SubFigure, keys: Sequence[tuple[str, Artist]], width: float, title: str = ""
) -> float:
    """Puts a legend at the foot, in as few rows as fit. Returns its height."""
    size = TYPE_SIZE - (len(keys) > 6)  # so that a long legend usually fits in two columns
    em = size / 72
    room, key = width - em, (_KEY_WIDTH + _KEY_GAP) * em
    labels = [wrapped(label, room - key, size) for label, _ in keys]
    widths = [key + text_width(label, size) + _COLUMN_GAP * em for label in labels]

    def fits(columns: int) -> bool:
        stacks = np.array_split(widths, columns)  # as matplotlib fills them
        return bool(sum(stack.max() for stack in stacks) - _COLUMN_GAP * em <= room)

    # Up to four keys stand in one row or one column, so that their order is clear.
    choices = [1, len(keys)] if len(keys) <= 4 else range(1, len(keys) + 1)
    columns = min(filter(fits, choices), key=lambda x: math.ceil(len(keys) / x), default=1)
    legend = figure.legend(
        [handle for _, handle in keys],
        labels,
        loc="outside lower center",
        ncols=columns,
        title=wrapped(title, room) or None,
        fontsize=size,
        frameon=False,
        handlelength=_KEY_WIDTH,
        handletextpad=_KEY_GAP,
        columnspacing=_COLUMN_GAP,
        labelspacing=0.3,
        borderpad=0.3,
        borderaxespad=0,
    )
    return float(legend.get_window_extent().height / figure.dpi + 6 / 72)  # with padding
