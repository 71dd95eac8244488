"""Draws the lines of the list of images: an image with its state, or a flight with its progress."""

from functools import cache

import qtawesome
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QHelpEvent, QIcon, QImage, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolTip,
)

from skyloupe.core.annotation import Status
from skyloupe.core.translation import tr, tr_n
from skyloupe.core.wording import joined
from skyloupe.gui.annotate.item_model import ItemModel
from skyloupe.gui.common import theme
from skyloupe.gui.common.widgets import Index, as_tooltip, fitted
from skyloupe.project.flights import Flight
from skyloupe.project.project import Summary

ROW_HEIGHT = 48
_MIDDLE = Qt.AlignmentFlag.AlignVCenter
_TRACK = QColor(128, 128, 128, 40)


class RowDelegate(QStyledItemDelegate):
    def __init__(self, model: ItemModel) -> None:
        super().__init__(model)
        self._model = model

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(120, ROW_HEIGHT)

    def helpEvent(
        self, event: QHelpEvent, view: QAbstractItemView, option: QStyleOptionViewItem, index: Index
    ) -> bool:
        if index.isValid():
            line = self._model.lines[index.row()]
            if isinstance(line, Flight):
                text = f"{line.title}\n{self._progress_of(line)[1]}"
            else:
                text = f"{line}\n{self._state_of(line)}"
            QToolTip.showText(event.globalPos(), as_tooltip(text), view)
        return index.isValid()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        line = self._model.lines[index.row()]
        painter.save()
        if isinstance(line, Flight):
            painter.fillRect(option.rect.adjusted(0, 0, 0, -1), option.palette.alternateBase())
        is_open_flight = isinstance(line, Flight) and self._model.is_expanded(line)
        if option.state & QStyle.StateFlag.State_Selected and not is_open_flight:
            highlight = option.palette.highlight().color()
            highlight.setAlpha(70)
            painter.fillRect(option.rect, highlight)
        if isinstance(line, Flight):
            self._paint_flight(painter, option, line)
        else:
            self._paint_image(painter, option, line)
        painter.restore()

    def _paint_image(self, painter: QPainter, option: QStyleOptionViewItem, item: str) -> None:
        summary, palette, metrics = self._model.summary(item), option.palette, option.fontMetrics
        frame = QRect(option.rect.left() + 4, option.rect.top() + 5, 60, ROW_HEIGHT - 10)
        paint_thumbnail(painter, frame, self._model.thumbnail(item))
        top = QRect(frame.right() + 8, frame.top(), option.rect.right() - frame.right() - 11, 19)
        bottom = top.translated(0, 19)
        state_icon(summary).paint(painter, QRect(bottom.left(), bottom.top() + 2, 14, 14))
        painter.setPen(palette.text().color())
        name = metrics.elidedText(item, Qt.TextElideMode.ElideLeft, top.width())
        painter.drawText(top, _MIDDLE, name)
        score = "" if summary.iou is None else f" {summary.iou:.2f}"
        painter.drawText(bottom, _MIDDLE | Qt.AlignmentFlag.AlignRight, score)
        bottom.adjust(18, 0, -metrics.horizontalAdvance(score), 0)
        state = metrics.elidedText(
            self._state_of(item), Qt.TextElideMode.ElideRight, bottom.width()
        )
        painter.setPen(palette.placeholderText().color())
        painter.drawText(bottom, _MIDDLE, state)

    def _state_of(self, item: str) -> str:
        summary, names = self._model.summary(item), self._model.assigned_to_others.get(item)
        if names and describe(summary) == Status.TODO.describe():
            return tr("assigned to {names}").format(names=joined(names))
        return describe(summary)

    def _paint_flight(
        self, painter: QPainter, option: QStyleOptionViewItem, flight: Flight
    ) -> None:
        rect, muted = option.rect, option.palette.placeholderText().color()
        arrow = "mdi6.chevron-down" if self._model.is_expanded(flight) else "mdi6.chevron-right"
        _icon(arrow, muted.name()).paint(painter, QRect(rect.left() + 2, rect.top() + 4, 18, 18))
        top = QRect(rect.left() + 22, rect.top() + 3, rect.width() - 30, 19)
        share, progress = self._progress_of(flight)
        painter.setPen(muted)
        progress = option.fontMetrics.elidedText(progress, Qt.TextElideMode.ElideRight, top.width())
        painter.drawText(top.translated(0, 17), _MIDDLE, progress)
        bar = QRect(top.left(), rect.bottom() - 7, top.width(), 3)
        painter.fillRect(bar, _TRACK)
        bar.setWidth(round(share * bar.width()))
        painter.fillRect(bar, QColor(theme.POSITIVE))
        font = QFont(option.font)
        font.setBold(True)
        painter.setFont(font)
        painter.setPen(option.palette.text().color())
        title = QFontMetrics(font).elidedText(flight.title, Qt.TextElideMode.ElideLeft, top.width())
        painter.drawText(top, _MIDDLE, title)

    def _progress_of(self, flight: Flight) -> tuple[float, str]:
        items = self._model.counted_in(flight)
        finished, total = self._model.count_finished(items), len(items)
        if flight.is_flight:
            text = tr("{finished:,} of {total:,} finished")
        else:
            text = tr("{finished:,} of {total:,} finished · no flight")
        return finished / total, text.format(finished=finished, total=total)


def paint_thumbnail(painter: QPainter, frame: QRect, image: QImage | None) -> None:
    if image is None or image.isNull():
        painter.fillRect(frame, _TRACK)
        return
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(fitted(image.size(), frame), image)


def state_icon(summary: Summary) -> QIcon:
    return _icon(*theme.PROBLEM_ICON if summary.problem else theme.STATUS_ICONS[summary.status])


def describe(summary: Summary) -> str:
    if summary.proposals and not summary.problem:
        text = tr_n("{count:,} proposal", "{count:,} proposals", summary.proposals)
        return text.format(count=summary.proposals)
    return summary.problem or (
        tr("waiting for SAM") if summary.waiting else summary.status.describe()
    )


@cache
def _icon(name: str, colour: str) -> QIcon:
    return QIcon(qtawesome.icon(name, color=colour))
