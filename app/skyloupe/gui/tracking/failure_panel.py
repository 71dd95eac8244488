"""The open failure: what it cost, its cause, and the evidence by which to judge that."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QPlainTextEdit, QWidget

from skyloupe.core.track import describe_frames
from skyloupe.core.translation import tr, tr_in
from skyloupe.features.tracking.corrected_causes import correct_cause
from skyloupe.features.tracking.diagnosis import Cause, CropRole, EvidenceCrop
from skyloupe.features.tracking.runs import TrackerFailure
from skyloupe.gui.canvas.painting import Outline
from skyloupe.gui.common.widgets import ElidedLabel, column, menu_button, row, tool_button
from skyloupe.gui.tracking.crop_strip import CloseUp, CropStrip
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.gui.tracking.video_editor import VideoEditor

_EVIDENCE_LINES = 4  # fixed, so that the list above does not move from one failure to the next


class FailurePanel(QWidget):
    def __init__(self, state: ReviewState, editor: VideoEditor, rerun: QAction) -> None:
        super().__init__()
        self._state, self._editor = state, editor
        self._drawn: object = None
        self.title, self.cause = ElidedLabel(), ElidedLabel()
        self.cause.setProperty("kind", "key")
        self.correct = menu_button(tr("Change"), self._offer_causes)
        self.correct.setToolTip(tr("Choose the true cause"))
        self.crops = CropStrip(editor.player)
        self.evidence = QPlainTextEdit(readOnly=True)
        self.evidence.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.evidence.setStyleSheet("QPlainTextEdit { border: none; background: transparent; }")
        self.evidence.document().setDocumentMargin(0)
        self.evidence.setFixedHeight(_EVIDENCE_LINES * self.fontMetrics().lineSpacing() + 4)
        actions = row(self.cause, self.correct, tool_button(rerun), spacing=2, grow=self.cause)
        self.setLayout(column(self.title, actions, self.crops, self.evidence, spacing=2))
        self.hide()
        state.changed.connect(self.refresh)
        editor.player.shown.connect(self.refresh)  # perhaps in another palette

    def refresh(self) -> None:
        failure, tracks = self._state.failure, self._state.tracks
        shown = failure and (failure.diagnosis, failure.correction, self._editor.player.look)
        if (failure, shown, bool(tracks)) == self._drawn:
            return
        self._drawn = failure, shown, bool(tracks)
        self.setVisible(failure is not None)
        if failure:
            self._draw(failure)

    def _draw(self, failure: TrackerFailure) -> None:
        episode, diagnosis = failure.episode, failure.diagnosis
        title = tr("{failure} on frames {frames} ({cost:.1f} of this video's SA)")
        self.title.setText(
            title.format(
                failure=tr(episode.failure).capitalize(),
                frames=describe_frames(episode.frames),
                cost=episode.cost,
            )
        )
        self.cause.setText(failure.describe_cause().capitalize())
        sentences = self._doubts_on_label(failure)
        if failure.corrected_from:  # or the evidence would seem to be for the user's cause
            sentences.append(tr("Measured as {cause}.").format(cause=tr(failure.corrected_from)))
        self.evidence.setPlainText(" ".join([*sentences, diagnosis.describe()]))
        close_ups = (self._close_up(failure, crop) for crop in diagnosis.crops)
        self.crops.show_close_ups(failure.run.sequence, close_ups)

    def _doubts_on_label(self, failure: TrackerFailure) -> list[str]:
        review, frames = self._state.review, failure.episode.frames
        suspects = review.suspects(failure.run.sequence) if review else []
        text = tr("The label is suspect on {frames}.")
        touching = (x.frames for x in suspects if x.frames.start <= frames.stop)
        return [text.format(frames=describe_frames(x)) for x in touching if frames.start <= x.stop]

    def _close_up(self, failure: TrackerFailure, crop: EvidenceCrop) -> CloseUp:
        caption = {
            CropRole.BEFORE: tr("Before"),
            CropRole.AT_FAILURE: tr_in("moment", "Failure"),
            CropRole.FOLLOWED: tr("Followed"),
        }[crop.role]
        tracks = self._state.tracks
        own = (x for x in tracks if x is tracks[0] or x.track is failure.run.track)
        outlines = (Outline(box, x.colour) for x in own if (box := x.track.at(crop.frame)))
        return CloseUp(caption, crop.frame, crop.box, tuple(outlines))

    def _offer_causes(self, menu: QMenu) -> None:
        failure = self._state.failure
        assert failure

        def offer(text: str, cause: Cause | None) -> None:
            action = menu.addAction(text, partial(self._set_cause, failure, cause))
            action.setCheckable(True)
            action.setChecked(cause is failure.correction)

        offer(tr("As measured: {cause}").format(cause=tr(failure.diagnosis.cause)), None)
        menu.addSeparator()
        for cause in Cause:
            offer(cause.heading, cause)

    def _set_cause(self, failure: TrackerFailure, cause: Cause | None) -> None:
        self._editor.edit_video(tr("correct the cause"), lambda x: correct_cause(x, failure, cause))
