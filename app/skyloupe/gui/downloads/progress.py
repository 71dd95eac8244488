"""Shows the running downloads, with their size and a button that cancels them."""

from PySide6.QtWidgets import QProgressBar, QWidget

from skyloupe.core.translation import tr
from skyloupe.gui.common.widgets import flat_button, label, row
from skyloupe.gui.downloads.monitor import DownloadMonitor


class DownloadProgress(QWidget):
    def __init__(self, monitor: DownloadMonitor) -> None:
        super().__init__()
        self._monitor = monitor
        self.text, self._bar = label(), QProgressBar(textVisible=False)
        self._bar.setFixedSize(120, 8)
        cancel = flat_button(tr("Cancel"), monitor.cancel)
        # No higher than a line of text, or the status bar would grow and move the canvas.
        cancel.setStyleSheet("padding: 0 6px; border: 1px solid palette(placeholder-text);")
        cancel.setFixedHeight(self.fontMetrics().height() + 2)
        self.setLayout(row(self.text, self._bar, cancel, spacing=8))
        self.setContentsMargins(12, 0, 0, 0)
        monitor.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        running = list(self._monitor.running.values())
        self.setVisible(bool(running))
        done, total = sum(x.done for x in running), sum(x.total for x in running)
        if total <= 1:  # the hub has not said its size yet
            text = tr("Downloading {model}…")
        elif len(running) == 1:
            text = tr("Downloading {model}: {done} of {total} MB")
        else:
            text = tr("Downloading {count} models: {done} of {total} MB")
        title = running[0].title if running else ""
        self.text.setText(text.format(model=title, count=len(running), done=done, total=total))
        self._bar.setMaximum(total if done else 0)  # with no data yet, it only shows life
        self._bar.setValue(done)
