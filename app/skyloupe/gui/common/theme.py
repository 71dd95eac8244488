"""Colours. Those over the image are Okabe and Ito's, which colour-blind users can tell apart."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFontDatabase, QFontInfo, QPalette
from PySide6.QtWidgets import QApplication

from skyloupe.core.annotation import Status
from skyloupe.reports.fonts import CJK_FAMILY, CJK_FONT_FILE

PROPOSAL = "#56d4ff"
ATTENTION = "#56b4e9"
SEARCH_REGION = "#f0e442"
REFERENCE = "#ffffff"
GHOST = "#b4e6ecff"  # nearly white, and translucent
POSITIVE = "#009e73"
NEGATIVE = "#d55e00"
WARNING = "#e69f00"
CANVAS = "#17191c"
_CLASS_COLOURS = ("#f0e442", "#ee8fd0", "#e69f00", "#3c9cf0", "#2fd6a5", "#ff7433")
# Neither green nor blue, which are the target and the proposals.
_TRACK_COLOURS = ("#b79cff", "#ffffff", "#f0e442", "#ee8fd0", "#e69f00")

STATUS_ICONS = {
    Status.TODO: ("mdi6.circle-outline", "#8a9099"),
    Status.IN_PROGRESS: ("mdi6.circle-half-full", WARNING),
    Status.DONE: ("mdi6.check-circle", POSITIVE),
    Status.CONFIRMED_EMPTY: ("mdi6.check-circle-outline", POSITIVE),
    Status.SENT_BACK: ("mdi6.arrow-u-left-top", NEGATIVE),
}
PROBLEM_ICON = ("mdi6.alert", NEGATIVE)


@dataclass(frozen=True, slots=True)
class _Scheme:
    window: str
    base: str
    button: str
    line: str
    text: str
    muted: str
    selected: str
    notice: str


_DARK = _Scheme(
    "#26292e", "#1d1f23", "#33373e", "#41464e", "#e4e6ea", "#9aa1ab", "#28486a", "#4a3b17"
)
_LIGHT = _Scheme(
    "#f1f2f4", "#ffffff", "#fafbfc", "#cdd1d7", "#1d2025", "#636b76", "#cfe3f7", "#fdf0cd"
)
_ACCENT = "#1f74c4"
_CHINESE_FONTS = "Microsoft YaHei UI", "PingFang SC", "Noto Sans CJK SC", CJK_FAMILY


def class_colour(name: str, classes: list[str]) -> str:
    index = classes.index(name) if name in classes else len(classes)
    return _CLASS_COLOURS[index % len(_CLASS_COLOURS)]


def track_colour(number: int) -> str:
    return _TRACK_COLOURS[number % len(_TRACK_COLOURS)]


def apply_theme(choice: str) -> None:
    """Applies a theme: "dark", "light" or "system"."""
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    system_is_light = app.styleHints().colorScheme() == Qt.ColorScheme.Light
    scheme = _LIGHT if choice == "light" or (choice == "system" and system_is_light) else _DARK
    sheet = _style_sheet(scheme)
    if app.styleSheet() != sheet:
        app.setStyle("Fusion")
        _add_chinese_fonts()
        app.setPalette(_palette(scheme))
        app.setStyleSheet(sheet)


@cache
def _add_chinese_fonts() -> None:
    """Left to itself, Qt may draw Chinese in a Japanese font, or as empty boxes."""
    # By its bytes, since FreeType on Windows cannot open a path with letters of another code page.
    QFontDatabase.addApplicationFontFromData(Path(CJK_FONT_FILE).read_bytes())
    font = QApplication.font()
    font.setFamilies([QFontInfo(font).family(), *_CHINESE_FONTS])
    QApplication.setFont(font)


def _palette(scheme: _Scheme) -> QPalette:
    palette, role = QPalette(QColor(scheme.button), QColor(scheme.window)), QPalette.ColorRole
    for colour, roles in (
        (scheme.base, (role.Base, role.ToolTipBase)),
        (scheme.window, (role.AlternateBase,)),
        (scheme.text, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText)),
        (scheme.muted, (role.PlaceholderText,)),
        (_ACCENT, (role.Highlight, role.Accent, role.Link)),
        ("#ffffff", (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    faded = QColor(scheme.muted)
    faded.setAlpha(140)
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded)
    return palette


def _style_sheet(scheme: _Scheme) -> str:
    return f"""
        QToolBar {{ border: none; spacing: 1px; padding: 2px; }}
        QToolButton {{ border: none; border-radius: 4px; padding: 3px 4px; }}
        QToolButton:hover {{ background: {scheme.line}; }}
        QToolButton:checked {{ background: {scheme.selected}; }}
        QToolBarExtension {{ padding: 0; background: {scheme.muted}; }}
        QToolButton::menu-indicator {{ image: none; }}
        QSplitter::handle {{ background: {scheme.line}; }}
        QStatusBar {{ border-top: 1px solid {scheme.line}; }}
        QStatusBar::item {{ border: none; }}
        QTabWidget::pane {{ border: none; border-top: 1px solid {scheme.line}; }}
        QTabBar::tab {{ padding: 6px 16px; border: none; background: none; }}
        QTabBar::tab:selected {{ border-bottom: 2px solid {_ACCENT}; }}
        QListView {{ border: 1px solid {scheme.line}; border-radius: 3px; }}
        QListView::item:selected {{ background: {scheme.selected}; color: {scheme.text}; }}
        QTreeView::item {{ padding: 3px 6px; }}
        QTableView {{ border: none; outline: none; }}
        QTableView::item:selected {{ background: {scheme.selected}; color: {scheme.text}; }}
        QHeaderView {{ background: {scheme.base}; }}
        QHeaderView::section {{
            color: {scheme.muted}; background: {scheme.base}; padding: 2px 3px;
            border: none; border-bottom: 1px solid {scheme.line};
        }}
        QHeaderView::up-arrow, QHeaderView::down-arrow {{ subcontrol-position: top left; }}
        QProgressBar {{
            border: none; border-radius: 2px; background: {scheme.line}; text-align: center;
        }}
        QProgressBar::chunk {{ border-radius: 2px; background: {POSITIVE}; }}
        [kind="heading"] {{ color: {scheme.muted}; font-weight: 600; }}
        [kind="muted"] {{ color: {scheme.muted}; }}
        [kind="key"] {{ font-weight: 600; }}
        [kind="figure"] {{ font-size: 15pt; font-weight: 600; }}
        [kind="title"] {{ font-size: 22pt; font-weight: 600; }}
        [kind="alarm"] {{ color: white; background: #b23c00; border-radius: 3px; padding: 0 6px; }}
        QFrame[kind="notice"] {{ background: {scheme.notice}; }}
        QFrame[kind="good news"] {{ background: {scheme.selected}; }}
        QCheckBox::indicator:unchecked,
        QListWidget::indicator:unchecked, QTreeWidget::indicator:unchecked {{
            border: 1px solid {scheme.muted}; border-radius: 2px;
        }}
        QRadioButton::indicator:unchecked {{
            border: 1px solid {scheme.muted}; border-radius: 6px; width: 11px; height: 11px;
        }}
        QPushButton[kind="primary"] {{
            color: white; background: {_ACCENT};
            border: none; border-radius: 4px; padding: 7px 14px;
        }}
        QPushButton[kind="primary"]:hover {{ background: #2b84d8; }}
        QPushButton[kind="primary"]:disabled {{ background: {scheme.line}; color: {scheme.muted}; }}
    """
