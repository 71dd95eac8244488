"""A window that shows a dataset card or a report, so that no other program is needed."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTextBrowser, QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import file_errors
from skyloupe.core.translation import tr
from skyloupe.gui.common.dialogs import resize_within_screen
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.widgets import button, column


class DocumentViewer(QDialog):
    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.text = QTextBrowser(openLinks=False)
        self.text.document().setDocumentMargin(16)
        self._buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self._buttons.rejected.connect(self.close)
        self.setLayout(column(self.text, self._buttons, margin=10))
        resize_within_screen(self, 860, 620)

    def add_button(self, text: str, on_click: Callable[[], object]) -> None:
        self._buttons.addButton(button(text, on_click), QDialogButtonBox.ButtonRole.ActionRole)

    def show_markdown(self, text: str) -> None:
        features = QTextDocument.MarkdownFeature
        self.text.document().setMarkdown(
            text, features.MarkdownDialectGitHub | features.MarkdownNoHTML
        )
        self.text.moveCursor(QTextCursor.MoveOperation.Start)
        self.show()

    def show_html(self, text: str) -> None:
        self.text.setHtml(text)
        self.show()


def viewing_choices(
    parent: QWidget, notices: Notices, files: Mapping[str, Path]
) -> dict[str, Callable[[], object]]:
    """A notice's buttons, each of which shows a Markdown or HTML file."""

    def view(path: Path) -> None:
        try:
            with file_errors(path, "read"):
                text = path.read_text(encoding="utf-8", errors="replace")
        except SkyloupeError as problem:
            notices.post("outcome", str(problem))
            return
        viewer = DocumentViewer(parent, str(path))
        folder = QUrl.fromLocalFile(path.parent.absolute())
        viewer.add_button(tr("Show the folder"), partial(QDesktopServices.openUrl, folder))
        (viewer.show_html if path.suffix == ".html" else viewer.show_markdown)(text)

    return {label: partial(view, path) for label, path in files.items()}
