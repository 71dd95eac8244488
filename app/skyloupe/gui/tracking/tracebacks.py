"""Shows an error in the user's tracker, with its traceback."""

from functools import partial

from PySide6.QtGui import QFontDatabase, QGuiApplication, QTextCursor

from skyloupe.core.translation import tr
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.datasets.document_viewer import DocumentViewer

TOPIC = "tracker"

_SHOWN_LINES = 4  # in the banner, which takes its room from the video


def post_problem(notices: Notices, problem: str, traceback: str) -> None:
    """The banner has the innermost calls, and a button for the whole traceback."""
    calls = [x for x in traceback.splitlines() if x.startswith("  ") and x.strip(" ^~")]
    choices = {
        tr("Whole traceback…"): partial(_show_whole, notices, traceback),
        tr("Dismiss"): partial(notices.withdraw, TOPIC),
    }
    notices.post(
        TOPIC, "\n".join([problem, *calls[-_SHOWN_LINES:]]), choices if traceback else None
    )


def _show_whole(notices: Notices, traceback: str) -> None:
    viewer = DocumentViewer(notices.window(), tr("Traceback"))
    viewer.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    viewer.text.setPlainText(traceback)
    viewer.text.moveCursor(QTextCursor.MoveOperation.End)
    viewer.add_button(tr("Copy"), partial(QGuiApplication.clipboard().setText, traceback))
    viewer.resize(viewer.width(), 400)
    viewer.show()
