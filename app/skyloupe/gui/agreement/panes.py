"""The panes that show the annotators' masks of one image."""

from skyloupe.core import colours
from skyloupe.core.translation import tr
from skyloupe.features.comparison.rendering import colour_disagreement
from skyloupe.gui.agreement.queue import ReviewQueue
from skyloupe.gui.canvas.painting import Drawable, Overlay, Ring
from skyloupe.gui.common import theme
from skyloupe.gui.comparison.viewer import Pane, filled


def overlay_pane(queue: ReviewQueue) -> tuple[list[Pane], dict[str, str]]:
    """One pane that colours the disagreement, and its legend."""
    assert queue.preview
    parts = colour_disagreement(queue.preview.masks, queue.letters)
    verified = _verified(queue)
    legend = {part.label: part.colour for part in parts}
    legend |= {tr("verified"): theme.REFERENCE} if verified else {}
    return [Pane(_caption(queue), [*filled(parts), *verified, *_rings(queue)])], legend


def side_by_side_panes(queue: ReviewQueue) -> tuple[list[Pane], dict[str, str]]:
    """A pane for each annotator, with only an outline, so that the image itself can be judged."""
    panes = [Pane(name, [outline, *_rings(queue)]) for name, outline in outlines(queue).items()]
    if verified := _verified(queue):
        panes.append(Pane("\n".join((tr("Verified"), tr(queue.review_status))), verified))
    return panes, {}


def outlines(queue: ReviewQueue, *, dashed: bool = False) -> dict[str, Overlay]:
    masks = queue.preview.masks if queue.preview else {}
    return {
        name: Overlay(masks[layer], colours.series_colour(index), fill=0, dashed=dashed)
        for index, (layer, name) in enumerate(queue.names.items())
        if layer in masks
    }


def _verified(queue: ReviewQueue) -> list[Drawable]:
    return [Overlay(each.mask, theme.REFERENCE, fill=0) for each in queue.verified.instances]


def _rings(queue: ReviewQueue) -> list[Drawable]:
    waiting = queue.open_cases
    return [
        Ring(case.extent.box, colours.DISPUTED if case in waiting else colours.AGREED)
        for case in queue.cases
    ]


def _caption(queue: ReviewQueue) -> str:
    assert queue.preview
    if queue.case is None:
        about = tr("Everyone left it empty")
    else:
        number = queue.cases.index(queue.case) + 1
        about = tr("Person {number} of {count}").format(number=number, count=len(queue.cases))
    return f"{queue.preview.image.row.name}\n{about}"
