"""How a row of the verifier's list looks as a crop."""

from pathlib import PurePosixPath

from skyloupe.core.translation import tr, tr_n
from skyloupe.features.agreement.review_entries import Entry, EntryState
from skyloupe.features.check.review_list import Row
from skyloupe.gui.canvas.painting import Drawable, Outline, Overlay
from skyloupe.gui.common import theme
from skyloupe.gui.crops.cells import Cell, Mark, StillSource
from skyloupe.project.project import Project
from skyloupe.project.stages import Stage

_DOUBTFUL = Mark("mdi6.alert", theme.WARNING)
_PROBLEM = Mark("mdi6.alert-octagon", theme.NEGATIVE)
_RETURNED = Mark("mdi6.arrow-u-right-top", theme.ATTENTION)
_GONE = Mark("mdi6.minus", theme.REFERENCE)
_NEIGHBOUR = "#9aa1ab"
_MARKS = {
    EntryState.SENT_BACK: Mark("mdi6.arrow-u-left-top", theme.NEGATIVE),
    EntryState.APPROVED: Mark("mdi6.check-bold", theme.POSITIVE),
    EntryState.FIXED: Mark("mdi6.pencil", theme.POSITIVE),
    EntryState.ADDED: Mark("mdi6.plus-thick", theme.POSITIVE),
    EntryState.DELETED: Mark("mdi6.close-thick", theme.NEGATIVE),
    EntryState.COMPARED: Mark("mdi6.compare", theme.ATTENTION),
}


def cell_of(row: Row, project: Project) -> Cell:
    item, entry, classes = row.image.item, row.entry, project.store.classes
    mark, heading = _state_of(row)
    shown = entry.instance or entry.original
    name = shown.class_name if shown and len(classes) > 1 else PurePosixPath(item).stem
    caption = f"{heading}\n{name}" if heading else f"{name}\n"
    source, overlays = StillSource(project.path_of(item)), _overlays(row, classes)
    return Cell(row.key, source, entry.place, overlays, caption, mark, "\n".join(describe(row)))


def describe(row: Row) -> list[str]:
    """The image and its annotator, and then each thing that there is to say about the row."""
    image, entry, doubt = row.image, row.entry, row.doubt
    lines = [f"{image.item} ({image.annotator})" if image.annotator else image.item]
    if row.problem:
        return [*lines, row.problem]
    if entry.state is EntryState.COMPARED:
        lines.append(tr("It has several passes. Double-click to judge it in the Agreement tab."))
    if entry.send_back:
        text = tr("Sent back by {verifier}: {note}")
        lines.append(text.format(verifier=entry.send_back.verifier, note=entry.send_back.note))
    if entry.earlier and row.is_open:
        lines.append(tr("The dashed outline is what was verified before."))
    if doubt and row.is_doubtful:
        lines += [reason.sentence for reason in doubt.reasons]
    return lines


def former_outlines(entry: Entry) -> list[Drawable]:
    """What an entry has replaced, or would replace."""
    former = [*entry.earlier, *([entry.original] if entry.state.is_correction else [])]
    return [Overlay(each.mask, theme.REFERENCE, fill=0, dashed=True) for each in former if each]


def _overlays(row: Row, classes: list[str]) -> tuple[Drawable, ...]:
    entry = row.entry
    if entry.state is EntryState.COMPARED:
        return ()
    drawn = former_outlines(entry)
    for each in row.masks:
        if entry.place is None or (entry.instance and each.id == entry.instance.id):
            drawn.append(Overlay(each.mask, theme.class_colour(each.class_name, classes), fill=0))
        elif each.box.gap_to(entry.place) < entry.place.longer_side:  # or they would seem missed
            drawn.insert(0, Overlay(each.mask, _NEIGHBOUR, fill=0))
    if entry.place and not (entry.instance or entry.original or entry.earlier):
        drawn.append(Outline(entry.place.rect, theme.REFERENCE, dashed=True))
    return tuple(drawn)


def _state_of(row: Row) -> tuple[Mark | None, str]:
    entry, doubt = row.entry, row.doubt
    if row.problem:
        return _PROBLEM, tr("Has a problem")
    if row.is_gone:
        return _GONE, tr("No longer open")
    if row.is_overview:
        count = len(row.masks)
        return None, tr_n("{count:,} mask", "{count:,} masks", count).format(count=count)
    if entry.state is EntryState.COMPARED and row.image.stage is Stage.VERIFIED:
        return _MARKS[EntryState.APPROVED], tr("Verified")
    if row.is_gap and not row.is_open:
        return _GONE, tr("Nobody there")
    if not row.is_open:
        return _MARKS[entry.state], {
            EntryState.SENT_BACK: tr("Sent back"),
            EntryState.APPROVED: tr("Approved"),
            EntryState.FIXED: tr("Fixed"),
            EntryState.ADDED: tr("Added"),
            EntryState.DELETED: tr("Deleted"),
            EntryState.COMPARED: tr("Passes differ"),
        }[entry.state]
    if entry.send_back:
        is_corrected = entry.instance and entry.key not in entry.send_back.cases
        return _RETURNED, tr("Corrected") if is_corrected else tr("Returned")
    if doubt and row.is_doubtful:
        return _DOUBTFUL, doubt.reasons[0].label
    if entry.earlier:
        return _RETURNED, tr("Changed") if entry.instance else tr("Removed")
    if entry.place is None:
        return None, tr("Whole image") if row.masks else tr("Nobody here?")
    return None, tr("Doubt dismissed") if doubt and doubt.reasons else ""
