"""Small widgets and layout helpers that the panels share."""

import html
from collections.abc import Callable

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QAction, QColor, QIcon, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QListView,
    QMenu,
    QPushButton,
    QSizePolicy,
    QSlider,
    QToolBar,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

STRETCH = None
Part = QWidget | QLayout | None
Index = QModelIndex | QPersistentModelIndex


def label(text: str = "", kind: str = "", *, wrap: bool = False) -> QLabel:
    """A label of plain text, since a file or a class may be called `<b>`."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setProperty("kind", kind)
    widget.setWordWrap(wrap)
    return widget


def as_tooltip(text: str) -> str:
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>"


def as_menu_text(text: str) -> str:
    return text.replace("&", "&&")


def button(text: str, on_click: Callable[[], object], kind: str = "") -> QPushButton:
    """A button that takes no focus, so the keys stay with the canvas."""
    widget = QPushButton(text)
    widget.setProperty("kind", kind)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.clicked.connect(lambda: on_click())
    return widget


def tool_button(action: QAction | None = None, *, text_below: bool = False) -> QToolButton:
    widget, style = QToolButton(), Qt.ToolButtonStyle
    if action:
        widget.setDefaultAction(action)
    widget.setToolButtonStyle(
        style.ToolButtonTextUnderIcon if text_below else style.ToolButtonTextBesideIcon
    )
    widget.setIconSize(QSize(18, 18) if text_below else QSize(16, 16))
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return widget


def flat_button(text: str, on_click: Callable[[], object]) -> QToolButton:
    widget = tool_button()
    widget.setText(text)
    widget.clicked.connect(lambda: on_click())
    return widget


def menu_button(text: str, fill: Callable[[QMenu], object]) -> QToolButton:
    """A button whose menu is filled again each time it opens."""
    widget = tool_button()
    menu = QMenu(widget)

    def refill() -> None:
        menu.clear()
        fill(menu)

    menu.aboutToShow.connect(refill)
    widget.setText(f"{text} ▾")
    widget.setMenu(menu)
    widget.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return widget


def tool_bar() -> QToolBar:
    bar = QToolBar(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
    bar.setIconSize(QSize(20, 20))
    return bar


def choice_box(*choices: str) -> QComboBox:
    """A combo box that takes no focus, and does not widen its panel for a long name."""
    widget = QComboBox(minimumContentsLength=8)
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.addItems(choices)
    return widget


def swatch(colour: str) -> QIcon:
    pixmap = QPixmap(12, 12)
    pixmap.fill(QColor(colour))
    return untinted_icon(pixmap)


def untinted_icon(pixmap: QPixmap) -> QIcon:
    """An icon that Qt does not tint in a selected row."""
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


def fitted(size: QSize, within: QRect) -> QRect:
    rect = QRect(within.topLeft(), size.scaled(within.size(), Qt.AspectRatioMode.KeepAspectRatio))
    rect.moveCenter(within.center())
    return rect


def panel(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def slider(low: int, high: int, name: str) -> QSlider:
    widget = QSlider(Qt.Orientation.Horizontal)
    widget.setRange(low, high)
    widget.setAccessibleName(name)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return widget


def row(*parts: Part, margin: int = 0, spacing: int = 6, grow: Part = None) -> QBoxLayout:
    """A horizontal layout. The part that is given as `grow` takes the spare room."""
    return _filled(QHBoxLayout(), parts, margin, spacing, grow)


def column(*parts: Part, margin: int = 0, spacing: int = 6, grow: Part = None) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing, grow)


def _filled(
    layout: QBoxLayout, parts: tuple[Part, ...], margin: int, spacing: int, grow: Part
) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, int(part is grow))
        else:
            layout.addWidget(part, int(part is grow))
    return layout


class ElidedLabel(QLabel):
    """A label that shortens its text, so that it never widens the window."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


class HintedList(QListView):
    """A list that shows a hint while it is empty."""

    def __init__(self, hint: str) -> None:
        super().__init__()
        self.hint = hint
        self.setUniformItemSizes(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.model().rowCount():
            with QPainter(self.viewport()) as painter:
                painter.setPen(self.palette().placeholderText().color())
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(8, 0, -8, 0), flags, self.hint)
