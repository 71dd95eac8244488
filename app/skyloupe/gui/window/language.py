"""Chooses the window's language, for our own sentences and for those in Qt's dialogs."""

import os
from collections.abc import Iterable

from PySide6.QtCore import QCoreApplication, QLibraryInfo, QLocale, QTranslator
from PySide6.QtWidgets import QWidget

from skyloupe.core.translation import ENGLISH, LANGUAGES, in_language, set_language, tr
from skyloupe.gui.common.dialogs import confirm

_QT_TRANSLATOR = "qt_translator"


def chosen_language(choice: str) -> str:
    """The code of the language for a choice in the menu."""
    if choice in LANGUAGES:
        return choice
    return first_offered([os.environ.get("SKYLOUPE_LANGUAGE", ""), *QLocale.system().uiLanguages()])


def first_offered(preferred: Iterable[str]) -> str:
    """The first of these languages that the window speaks, in the same script, or else English."""
    for wanted in map(QLocale, preferred):
        for code in LANGUAGES:
            offered = QLocale(code)
            if (offered.language(), offered.script()) == (wanted.language(), wanted.script()):
                return code
    return ENGLISH


def apply_language(choice: str) -> None:
    """Sets the language of the widgets that are made from now on."""
    set_language(code := chosen_language(choice))
    app = QCoreApplication.instance()
    assert app
    if not (translator := app.findChild(QTranslator, _QT_TRANSLATOR)):
        translator = QTranslator(app)
        translator.setObjectName(_QT_TRANSLATOR)
    app.removeTranslator(translator)
    folder = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    if code != ENGLISH and translator.load(f"qtbase_{code}", folder):
        app.installTranslator(translator)


def agrees_to_reopen(parent: QWidget, code: str) -> bool:
    """Asks in the new language, since the user may be unable to read the present one."""
    with in_language(code):
        title, later, now = tr("Change the language"), tr("At the next start"), tr("Reopen now")
        text = tr(
            "The window must reopen to change its language. Your work is saved, but its undo "
            "history ends, and running jobs such as a training are stopped."
        )
    return confirm(parent, title, text, no=later, yes=now)
