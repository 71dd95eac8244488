"""The window that compares the annotators' tracks on the open videos."""

from contextlib import closing
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QSplitter, QWidget

from skyloupe.core import colours
from skyloupe.core.box import Box
from skyloupe.core.translation import tr, tr_in
from skyloupe.features.agreement.tracks import presentation
from skyloupe.features.agreement.tracks.results import ComparedVideo, TrackAgreement
from skyloupe.gui.canvas.painting import Drawable, Outline, Overlay
from skyloupe.gui.common.dialogs import resize_within_screen
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.widgets import STRETCH, button, column, label, row
from skyloupe.gui.comparison.background import FileSaver
from skyloupe.gui.comparison.results_tabs import ResultsTabs
from skyloupe.gui.comparison.table_view import TableView
from skyloupe.gui.comparison.viewer import Pane, Viewer
from skyloupe.media.display import Display
from skyloupe.media.palettes import Colouring
from skyloupe.metrics.track_matching import TrackMatch


class TrackAgreementDialog(QDialog):
    """Lists the tracks, the worst first, and shows each annotator's on the worst frame."""

    frame_wanted = Signal(object, int)  # a sequence, and its frame

    def __init__(self, parent: QWidget, result: TrackAgreement, look: Colouring) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Agreement of tracks"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._agreement, self._look, self._listed = result, look, result.tracks()
        self._index, self._loading, notices = 0, LatestJob(self), Notices()
        self._saver, remarks = FileSaver(self, notices), presentation.remarks(result)
        self.headline = label(" ".join([*remarks, *result.warnings()]), wrap=True)
        self.viewer, self.tracks, self.results = Viewer(), TableView("id"), ResultsTabs()
        self.results.add_own_tab(tr_in("of targets", "Tracks"), self.tracks)
        self.results.show_results(result, presentation.tables(result), [], remarks)
        self.tracks.set_table(presentation.track_table(result))
        self.tracks.picked.connect(self._show)
        self.finished.connect(self._loading.close)
        self.finished.connect(self._saver.job.close)
        self._lay_out(notices)
        if self._listed:
            self._show("0")

    def _lay_out(self, notices: Notices) -> None:
        middle = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        middle.addWidget(self.viewer)
        middle.addWidget(self.results)
        middle.setSizes([290, 250])
        go = button(tr("Go to this frame"), self._go)
        go.setEnabled(bool(self._listed))
        save = button(tr("Save the report…"), self._save_report)
        buttons = row(go, save, STRETCH, button(tr("Close"), self.close))
        self.setLayout(column(notices, self.headline, middle, buttons, margin=10, grow=middle))
        resize_within_screen(self, 860, 640)

    def _show(self, key: str) -> None:
        self._index = int(key)
        self.tracks.mark(key)
        video, match = self._listed[self._index]

        def read(_: object) -> Display:
            with closing(video.documents[0].sequence.open_frames()) as frames:
                return Display(self._look.apply(frames[match.worst_frame]))

        draw = partial(self._draw, video, match)
        self._loading.submit(read, draw, lambda x: self.viewer.show_picture(None, str(x)))

    def _draw(self, video: ComparedVideo, match: TrackMatch, display: Display) -> None:
        frame, panes, boxes = match.worst_frame, [], []
        for side, track in enumerate((match.first, match.second)):
            tracks, drawn = video.documents[side].video, list[Drawable]()
            caption = (
                tr("{annotator}: no matching track")
                if track is None
                else tr("{annotator}: track {number} is not here")
            )
            for each in tracks.at(frame).objects:
                colour = colours.series_colour(side) if each.track == track else colours.BASELINE
                drawn.append(
                    Overlay(each.mask, colour, fill=0)
                    if each.mask
                    else Outline(each.bounds, colour)
                )
                if each.track == track:
                    caption = tr("{annotator}: track {number}")
                    boxes.append(each.box)
            number = tracks.tracks[track].number if track else None
            caption = caption.format(annotator=video.passes[side].name, number=number)
            place = tr("{video}, frame {frame:,}").format(video=video.name, frame=frame + 1)
            panes.append(Pane(f"{caption}\n{place}", drawn))
        self.viewer.show_picture(display)
        self.viewer.set_panes(panes)
        self.viewer.zoom_to(Box.hull_of(boxes))

    def _go(self) -> None:
        video, match = self._listed[self._index]
        self.frame_wanted.emit(video.documents[0].sequence, match.worst_frame)
        self.close()

    def _save_report(self) -> None:
        result = self._agreement
        suggestion = result.passes[0].videos.store.outside / "track-agreement.html"
        self._saver.save_text(
            suggestion, ["HTML (*.html)"], lambda *_: presentation.html_report(result)
        )
