"""The open suspect label, beside the box that would repair it."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtWidgets import QWidget

from skyloupe.core import colours
from skyloupe.core.track import describe_frames
from skyloupe.core.translation import tr, tr_in
from skyloupe.features.tracking.suspects import Suspect, repair, toggle_dismissed
from skyloupe.gui.canvas.painting import Outline
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common import theme
from skyloupe.gui.common.widgets import button, column, label, row
from skyloupe.gui.tracking.crop_strip import CloseUp, CropStrip
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.gui.tracking.video_editor import VideoEditor


class SuspectPanel(QWidget):
    def __init__(self, state: ReviewState, editor: VideoEditor, actions: Actions) -> None:
        super().__init__()
        self._state, self._editor, self._actions = state, editor, actions
        self._drawn: object = None
        self.text, self.how = label(wrap=True), label(kind="muted", wrap=True)
        self.crops = CropStrip(editor.player)
        self.repair = button(tr("Repair"), actions["repair_label"].trigger, "primary")
        self.dismiss = button(tr_in("doubt", "Dismiss"), actions["dismiss_doubt"].trigger)
        last = row(self.repair, self.dismiss, self.how, spacing=6, grow=self.how)
        self.setLayout(column(self.text, self.crops, last, spacing=4))
        actions.connect({"repair_label": self._repair, "dismiss_doubt": self._toggle_dismissed})
        actions.describe(dismiss_doubt=tr("Dismiss or restore the suspect label"))
        state.changed.connect(self._refresh)
        editor.player.shown.connect(self._refresh)  # perhaps in another palette
        self._refresh()

    def _refresh(self) -> None:
        suspect, look = self._state.suspect, self._editor.player.look
        if (suspect, look) == self._drawn:
            return
        self._drawn = suspect, look
        can_repair = bool(suspect and suspect.repaired is not None)
        self._actions.enable(repair_label=can_repair, dismiss_doubt=suspect is not None)
        self.repair.setEnabled(can_repair)
        self.setVisible(suspect is not None)
        if suspect is None:
            return
        self.dismiss.setText(tr("Restore") if suspect.is_dismissed else tr_in("doubt", "Dismiss"))
        if suspect.is_dismissed:
            how = tr("You have found this label to be right.")
        elif not can_repair:
            how = tr("It has no label after it. Press {draw_box} and draw the true boxes.")
        elif suspect.confirmed_by:
            how = tr("{repair_label} moves the label along the trackers' path.")
        else:
            how = tr("{repair_label} interpolates between the labels on either side.")
        self.text.setText(suspect.describe())
        self.how.setText(with_keys(how))
        self.crops.show_close_ups(suspect.sequence, _close_ups(suspect))

    def _repair(self) -> None:
        suspect = self._state.suspect
        assert suspect
        self._editor.edit_video(tr("repair the label"), lambda edit: repair(edit, suspect))
        text = tr("Repaired the label on {frames}").format(frames=describe_frames(suspect.frames))
        self._editor.said.emit(text)

    def _toggle_dismissed(self) -> None:
        suspect = self._state.suspect
        assert suspect
        step = (
            tr("restore the suspect label")
            if suspect.is_dismissed
            else tr("dismiss the suspect label")
        )
        self._editor.edit_video(step, lambda edit: toggle_dismissed(edit, suspect))


def _close_ups(suspect: Suspect) -> Iterator[CloseUp]:
    """The label before the stretch, and the label and its repair where they are furthest apart."""
    truth, frames, repaired = suspect.truth, suspect.frames, suspect.repaired
    if before := truth.at(frames.start - 1):
        yield CloseUp(tr("Before"), frames.start - 1, before, (Outline(before, colours.TRUTH),))
    frame, proposed = frames[-1], None
    if repaired is not None:
        place = int(np.abs(repaired - truth.boxes[frames]).sum(axis=1).argmax())
        x, y, width, height = repaired[place].tolist()
        frame, proposed = frames[place], Outline((x, y, width, height), theme.PROPOSAL, dashed=True)
    labelled = Outline(box, colours.TRUTH) if (box := truth.at(frame)) else None
    outlines = tuple(filter(None, (labelled, proposed)))
    for caption, outline in ((tr("Label"), labelled), (tr("Repair"), proposed)):
        if outline:
            yield CloseUp(caption, frame, outline.rect, outlines)
