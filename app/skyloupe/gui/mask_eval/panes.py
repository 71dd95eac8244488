"""The pane that shows one model's map of one image."""

from skyloupe.core import colours
from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined_by_and
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rendering import colour_errors
from skyloupe.features.mask_eval.images import THRESHOLD
from skyloupe.features.mask_eval.inspection import MatchKind, ScorePreview
from skyloupe.features.mask_eval.presentation import count_false_alarms
from skyloupe.gui.canvas.painting import Drawable, HeatMap, Outline, Overlay, Ring, heat_colours
from skyloupe.gui.common import theme
from skyloupe.gui.comparison.viewer import Pane, filled
from skyloupe.metrics.masks import iou

_RINGS = {
    MatchKind.FOUND: colours.HIT,
    MatchKind.MISSED: colours.MISS,
    MatchKind.FALSE_ALARM: colours.FALSE_ALARM,
}


def pane_of(preview: ScorePreview, model: Layer, threshold: int, *, heat: bool) -> Pane:
    truth = preview.truth
    outline = Overlay(truth.covered, theme.REFERENCE, fill=0, dashed=True)
    if (prediction := preview.predictions.get(model)) is None:
        return Pane(f"{model.name}\n{preview.problems[model]}", [outline])
    marked = Mask(prediction.values > threshold)
    overlays: list[Drawable] = [HeatMap(prediction.values, threshold), outline]
    if not _is_outlined(preview):
        boxes = [Outline(box.rect, _RINGS[kind]) for kind, box in preview.matches[model]]
        shown = overlays[0] if heat else Overlay(marked, colours.DISPUTED, 0.4, outlined=False)
        overlays = [shown, *boxes]
    elif not heat:
        overlays = filled(colour_errors(marked - truth.unknown, truth.mask))
    if truth.ignored:
        overlays.append(Overlay(truth.ignored, colours.BASELINE, 0.4, dashed=True))
    overlays += [Ring(box, _RINGS[kind]) for kind, box in preview.matches[model]]
    lines = [model.name, *_figures(preview, model)]
    is_live = threshold != THRESHOLD and truth.outlined and prediction.outlined
    if is_live and (live := iou(marked - truth.unknown, truth.mask)) is not None:
        text = tr("Above {threshold}: IoU {iou:.3f}")
        lines.append(text.format(threshold=describe_threshold(threshold), iou=live))
    return Pane("\n".join(lines), overlays)


def lettered(panes: list[Pane]) -> list[Pane]:
    """The panes of A and of B, which then say so."""
    return [Pane(f"{x}: {y.caption}", y.overlays) for x, y in zip("AB", panes, strict=True)]


def legend_of(preview: ScorePreview, *, heat: bool) -> dict[str, str]:
    if heat:
        levels = {f"{x / 255:.2g}": heat_colours()[x].name() for x in (51, 102, 153, 204, 255)}
        keys = levels | {tr("truth"): theme.REFERENCE}
    elif _is_outlined(preview):
        keys = {part.label: part.colour for part in colour_errors(Mask(), Mask())}
    else:
        keys = {tr("prediction"): colours.DISPUTED} | {tr(x.value): y for x, y in _RINGS.items()}
    return keys | ({tr("ignored"): colours.BASELINE} if preview.truth.ignored else {})


def describe_threshold(level: int) -> str:
    return f"{(level + 0.5) / 255:.2f}"


def _is_outlined(preview: ScorePreview) -> bool:
    maps = preview.predictions.values()  # none while a model has yet to run
    return preview.truth.outlined and (not maps or any(x.outlined for x in maps))


def _figures(preview: ScorePreview, model: Layer) -> list[str]:
    if (score := preview.image.score_of(model)) is None:
        return []
    text = (
        tr("Found {found} of {people}, {alarms}") if score.people else tr("Nobody here, {alarms}")
    )
    alarms = count_false_alarms(score.false_alarms)
    lines = [text.format(found=score.found, people=score.people, alarms=alarms)]
    if score.maps and score.people:
        text = tr("IoU {iou:.3f} · E mean {e_mean:.3f} · MAE {mae:.4f}")
        lines.append(text.format(**score.measures))
    if model in preview.image.trained:
        lines.append(tr("Trained on this image, so it is left out of the figures"))
    if score.misleading_measures:
        text = tr("⚠ Good {measures}, yet nobody found")
        lines.append(text.format(measures=joined_by_and(score.misleading_measures)))
    return lines
