"""The three plots of the CPD-UAV paper, for any dataset."""

import math
from bisect import bisect

from skyloupe.core.colours import BASELINE, SIZE_RAMP, series_colour
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import tr
from skyloupe.core.wording import shortened
from skyloupe.features.datasets.statistics.statistics import Statistics
from skyloupe.features.datasets.survey import NOT_SET, SCENE, scene_title
from skyloupe.metrics.detection import SMALL_SHARE, TINY_SHARE
from skyloupe.reports.chart import Bar, Chart, Series

_MOST_SCENES = 7
_STEPS = 0.02, 100 * TINY_SHARE, 100 * SMALL_SHARE, 2  # percent of the frame
# The bounds of the size bands are among these, so no bar lies in two bands.
_EDGES = [step * 10.0**power for power in range(-7, 3) for step in (1, 1.5, 2, 3, 5, 7)]


def charts(result: Statistics) -> list[Chart]:
    return [_scenes(result), _centres(result), _areas(result)] if result.finished else []


def _scenes(result: Statistics) -> Chart:
    by_scene = result.by_scene()
    scenes = [(scene_title(name), [x.item for x in images]) for name, images in by_scene.items()]
    colours = [BASELINE if x == NOT_SET else series_colour(at) for at, x in enumerate(by_scene)]
    if len(scenes) > _MOST_SCENES:
        rest = [item for _, items in scenes[_MOST_SCENES - 1 :] for item in items]
        scenes[_MOST_SCENES - 1 :], colours[_MOST_SCENES - 1] = [(tr("others"), rest)], BASELINE
    total = len(result.finished)
    bars = [
        Bar(at + 0.15, at + 0.85, 100 * len(items) / total, colours[at], items, shortened(name, 11))
        for at, (name, items) in enumerate(scenes)
    ]
    title, x_label = f"Images by {result.by}", result.by.capitalize()
    if result.by == SCENE:  # the window offers no other attribute
        title, x_label = tr("Images by scene"), tr("Scene")
    top = _round_up(max(bar.height for bar in bars))
    return Chart(title, x_label, tr("% of images"), [], max(3, len(bars)), y_max=top, bars=bars)


def _centres(result: Statistics) -> Chart:
    points = ((x.share, (x.x, x.y, image.item)) for image, x in result.targets)
    by_step = grouped((bisect(_STEPS, 100 * share), point) for share, point in points)
    names = tr("< 0.02% (tiny)"), tr("< 0.1% (tiny)"), tr("< 0.5% (small)"), "< 2%", "≥ 2%"
    series = [
        Series(names[step], SIZE_RAMP[step], *map(list, zip(*by_step[step], strict=True)))
        for step in sorted(by_step)
    ]
    title = tr("Target centres, by relative area")
    return Chart(title, tr("x / width"), tr("y / height"), series, y_down=True)


def _areas(result: Statistics) -> Chart:
    by_bin = grouped((bisect(_EDGES, 100 * x.share), image.item) for image, x in result.targets)
    bars = [
        Bar(_EDGES[at - 1], _EDGES[at], len(x), SIZE_RAMP[bisect(_STEPS, _EDGES[at - 1])], x)
        for at, x in sorted(by_bin.items())
    ]
    return Chart(
        tr("Relative area"),
        tr("% of the frame (lines: tiny, small)"),
        tr("Targets"),
        [],
        log_x=True,
        marks=(100 * TINY_SHARE, 100 * SMALL_SHARE),
        y_max=_round_up(max((bar.height for bar in bars), default=1)),
        bars=bars,
    )


def _round_up(height: float) -> float:
    """The top of an axis that has five round steps and reaches `height`."""
    unit = 10 ** max(0, math.floor(math.log10(height / 5)))
    return float(5 * unit * next(x for x in (1, 2, 3, 4, 5, 6, 8, 10) if 5 * unit * x >= height))
