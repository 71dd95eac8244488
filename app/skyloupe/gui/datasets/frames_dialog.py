"""Choosing a video, screening its frames and saving the good ones."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QSplitter,
    QWidget,
)

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.places import with_place
from skyloupe.core.translation import tr, tr_in, tr_n, translatable
from skyloupe.features.datasets.frames.extraction import FrameWriter, NameClashError, save_frames
from skyloupe.features.datasets.frames.provenance import describe_flight
from skyloupe.features.datasets.frames.screening import (
    DEFAULT_EVERY,
    FrameInterval,
    open_video,
    screen,
    thumbnail_of,
)
from skyloupe.gui.common.dialogs import ask_for_file, browse_button, confirm_buttons
from skyloupe.gui.common.jobs import LatestJob, Result, Task
from skyloupe.gui.common.widgets import STRETCH, button, column, label, panel, row
from skyloupe.gui.datasets.frame_grid import FrameGrid
from skyloupe.gui.datasets.frame_preview import FramePreview
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.media.frames import VIDEO_SUFFIXES

_HINT = translatable("Click or Space ticks a frame. The arrow keys or a right click only show it.")


class FramesDialog(QDialog):
    saved = Signal(Path)  # the first frame

    def __init__(self, parent: QWidget, editor: ImageEditor) -> None:
        super().__init__(parent)
        self._editor = editor
        self.setWindowTitle(tr("Take frames from a video"))
        self.resize(self.screen().availableSize().boundedTo(parent.size()) * 0.9)
        self._job, self._path, self.busy = LatestJob(self), Path(), False
        self.video = QLineEdit(readOnly=True, placeholderText=tr("None chosen"))
        self.amount = QDoubleSpinBox(maximum=100_000)
        self.amount.setKeyboardTracking(False)
        self.unit, self.folder = QComboBox(), QLineEdit()
        self.unit.addItems([tr_in("unit", "frames"), tr_in("unit", "seconds")])
        self.png = QCheckBox(tr("Lossless PNG"))
        self.replace = QCheckBox(tr("Replace what is there"))
        self.grid, self.preview = FrameGrid(), FramePreview()
        self._frames = self.grid.frames
        self.caption, self.count, self.message = label(wrap=True), label(), label(wrap=True)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedSize(160, 6)
        self._stop = button(tr("Stop"), self._stop_scan)
        self._to_project = button(tr("Add to the open project"), self._choose_project)
        self._to_project.setAutoDefault(False)
        buttons, self.confirm = confirm_buttons(self, "")
        self._lay_out(buttons)
        self._set_unit()
        self.unit.currentIndexChanged.connect(self._set_unit)
        self.amount.valueChanged.connect(self._screen)
        self.folder.textChanged.connect(self._folder_changed)
        self._frames.changed.connect(self._refresh)
        self.grid.selectionModel().currentChanged.connect(self._show_preview)
        self.finished.connect(self._reset)
        editor.project_changed.connect(self._refresh)
        self._reset()

    def shut_down(self) -> None:
        self._job.close()
        self.preview.shut_down()
        self.hide()

    def _lay_out(self, buttons: QDialogButtonBox) -> None:
        choose = QPushButton(tr("Choose…"), autoDefault=False)
        choose.clicked.connect(self.choose_video)
        form, browse = QFormLayout(), browse_button(self.folder, tr("Save frames in"))
        interval = label(tr("One frame every")), self.amount, self.unit
        form.addRow(tr("Video"), row(self.video, choose, *interval))
        form.addRow(tr("Folder"), row(self.folder, browse, self._to_project, self.png))
        self._settings = panel(column(form))
        tick = button(tr("Tick all"), partial(self._tick_all, True))
        untick = button(tr("Untick all"), partial(self._tick_all, False))
        self._middle = QSplitter(childrenCollapsible=False, handleWidth=6)
        self._middle.setStyleSheet("QSplitter::handle { background: none; }")
        self._middle.addWidget(panel(column(self.grid, row(label(tr(_HINT), "muted"), STRETCH))))
        self._middle.addWidget(panel(column(self.preview, self.caption)))
        self._middle.setSizes([640, self.width() - 680])
        foot = row(tick, untick, self.count, self._bar, self._stop, STRETCH, self.replace, buttons)
        parts = self._settings, self._middle, self.message, foot
        self.setLayout(column(*parts, margin=12, spacing=8, grow=self._middle))
        choose.setFocus()

    def choose_video(self) -> None:
        patterns = " ".join(f"*{x} *{x.upper()}" for x in sorted(VIDEO_SUFFIXES))
        kinds = tr("Videos ({patterns})").format(patterns=patterns)
        if file := ask_for_file(self, tr("Choose a video"), self._path, kinds):
            self.set_video(file)

    def set_video(self, file: Path) -> None:
        if self.folder.text() in ("", self._suggestion(self._path)):
            self.folder.setText(self._suggestion(file))
        self._path = file
        self.video.setText(str(file))
        self._screen()
        self.grid.setFocus()

    def _choose_project(self) -> None:
        """The frames go beside the open image, and so become one more flight of its project."""
        if self._editor.project and self._editor.item:
            self.folder.setText(str(self._editor.project.path_of(self._editor.item).parent))

    @staticmethod
    def _suggestion(video: Path) -> str:
        return str(video.parent / f"{video.stem}-frames")

    def _set_unit(self) -> None:
        timed = bool(self.unit.currentIndex())
        self.amount.setDecimals(2 * timed)
        self.amount.setMinimum(0.01 if timed else 1)
        self.amount.setValue(1 if timed else DEFAULT_EVERY)
        self._screen()

    def _screen(self) -> None:
        self._frames.clear()
        self.preview.clear()
        self.caption.clear()
        if not self.video.text():
            return
        path, amount, timed = self._path, self.amount.value(), self.unit.currentIndex()
        interval = FrameInterval(seconds=amount) if timed else FrameInterval(round(amount))

        def work(task: Task) -> None:
            with closing(open_video(path)) as video:
                indices, warn = interval.indices(video), partial(task.post, self._add_message)
                for done, (sample, pixels) in enumerate(screen(video, indices, warn), 1):
                    thumbnail = b"" if pixels is None else thumbnail_of(pixels)
                    task.post(self._frames.add, sample, thumbnail)
                    task.post(self._show_progress, done, len(indices))

        self._start(work, lambda _: self._stop_scan())

    def accept(self) -> None:
        """Saves the ticked frames, and closes only once they are saved."""
        folder = Path(self.folder.text().strip()).expanduser().absolute()
        samples = sorted(self._frames.ticked, key=lambda sample: sample.index)
        writer = partial(
            FrameWriter,
            self._path,
            folder,
            png=self.png.isChecked(),
            force=self.replace.isChecked(),
        )

        def finish(files: list[Path]) -> None:
            self.done(QDialog.DialogCode.Accepted)
            self.saved.emit(files[0])

        self._start(
            lambda task: save_frames(writer(), samples, partial(task.post, self._show_progress)),
            finish,
        )
        self._lock(True)

    def _start(self, work: Callable[[Task], Result], on_done: Callable[[Result], None]) -> None:
        self.busy = True
        self._show_message("")
        self._show_progress(0, 0)
        self._job.submit(work, on_done, self._fail)
        self._refresh()

    def _stop_scan(self) -> None:
        self._job.cancel()
        self.busy = False
        self._lock(False)
        self._refresh()

    def _lock(self, locked: bool) -> None:
        for part in (self._settings, self._middle):
            part.setEnabled(not locked)

    def _reset(self) -> None:
        self._stop_scan()
        self._show_message("")
        self.video.clear()
        self._folder_changed()
        self._screen()

    def _fail(self, problem: SkyloupeError) -> None:
        self._stop_scan()
        is_clash = isinstance(problem, NameClashError)
        self.replace.setVisible(is_clash or self.replace.isChecked())
        advice = tr("Choose another folder, or replace what is there.")
        self._show_message(f"{problem} {advice}" if is_clash else str(problem))

    def _show_message(self, text: str) -> None:
        self.message.setText(text)
        self.message.setVisible(bool(text))

    def _add_message(self, text: str) -> None:
        self._show_message(f"{self.message.text()}\n{text}".strip())

    def _show_progress(self, done: int, total: int) -> None:
        self._bar.setMaximum(total)
        self._bar.setValue(done)

    def _tick_all(self, on: bool) -> None:
        self._frames.tick(self._frames.samples, on)

    def _folder_changed(self) -> None:
        self.replace.setChecked(False)
        self.replace.hide()
        self._refresh()

    def _show_preview(self, index: QModelIndex) -> None:
        if index.isValid():
            sample = self._frames.samples[index.row()]
            self.preview.show_frame(self._path, sample.index, self._frames.thumbnails[index.row()])
            place = tr("Index {index} at {time}").format(index=sample.index, time=sample.clock)
            heading = with_place(place, sample.remark) if sample.remark else place
            flight = " · ".join(describe_flight(sample.flight))
            self.caption.setText(f"{heading}\n{flight}".strip())

    def _refresh(self) -> None:
        ticked, total = len(self._frames.ticked), len(self._frames.samples)
        if total and not self.grid.currentIndex().isValid():
            self.grid.setCurrentIndex(self._frames.index(0))
        text = tr_n(
            "{ticked:,} of {count:,} frame ticked", "{ticked:,} of {count:,} frames ticked", total
        )
        self.count.setText(text.format(ticked=ticked, count=total) if total else "")
        text = tr_n(
            "Save {count:,} frame and annotate", "Save {count:,} frames and annotate", ticked
        )
        self.confirm.setText(text.format(count=ticked))
        self.confirm.setEnabled(bool(ticked and self.folder.text().strip() and not self.busy))
        project = self._editor.project
        self._to_project.setVisible(bool(project and not project.blind_audit))
        for part in (self._bar, self._stop):
            part.setVisible(self.busy)


class FrameExtractor:
    """Opens the dialog, which is built only when it is first needed."""

    def __init__(
        self, parent: QWidget, editor: ImageEditor, open_frame: Callable[[Path], object]
    ) -> None:
        self._parent, self._editor, self._open_frame = parent, editor, open_frame
        self.dialog: FramesDialog | None = None

    def show(self, playing: Path | None) -> None:
        """Starts from the video that is in view, if any. The user can annotate during screening."""
        if self.dialog is None:
            self.dialog = FramesDialog(self._parent, self._editor)
            self.dialog.saved.connect(self._open_frame)
        self.dialog.show()
        self.dialog.raise_()
        self.dialog.activateWindow()
        if self.dialog.video.text():
            return
        if playing and playing.is_file():
            self.dialog.set_video(playing)
        else:
            self.dialog.choose_video()

    def close(self) -> None:
        if self.dialog:
            self.dialog.shut_down()
