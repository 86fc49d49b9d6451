"""Widgets that draw a run's figures, and the charts of the map inspectors."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPen, QPixmap, QPolygonF
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

from ..i18n import tr
from .widgets import open_path

_BLUE, _ORANGE = QColor("#2b8cbe"), QColor("#e6751f")  # legible in light and dark themes
_ALIGN_LEFT, _ALIGN_RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight


class ImageView(QWidget):
    """An image that is scaled to the panel's width. A click opens the file."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path, self._pixmap = path, QPixmap(str(path))
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip(tr("Open at full size"))

    def heightForWidth(self, width: int) -> int:
        return width * self._pixmap.height() // max(self._pixmap.width(), 1)

    def paintEvent(self, _: Any) -> None:
        pixel_ratio, mode = self.devicePixelRatioF(), Qt.TransformationMode.SmoothTransformation
        scaled_pixmap = self._pixmap.scaledToWidth(int(self.width() * pixel_ratio), mode)
        scaled_pixmap.setDevicePixelRatio(pixel_ratio)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, scaled_pixmap)

    def mouseReleaseEvent(self, _: Any) -> None:
        open_path(self._path)


class BarChart(QWidget):
    """Horizontal bars for signed values, each below its label."""

    def __init__(self, bars: list[tuple[str, float]]) -> None:
        super().__init__()
        self._bars, self._line_height = bars, self.fontMetrics().height()
        self._row_height = 1.7 * self._line_height
        self.setFixedHeight(int(self._row_height * len(bars)))

    def paintEvent(self, _: Any) -> None:
        values, line_height = [0.0, *(value for _, value in self._bars)], self._line_height
        scale = self.width() / (max(values) - min(values) or 1)
        zero_x, max_label_width = -min(values) * scale, self.width() - 3 * line_height
        with QPainter(self) as painter:
            for index, (label, value) in enumerate(self._bars):
                text_rect = QRectF(0, self._row_height * index, self.width(), line_height)
                elided_label = self.fontMetrics().elidedText(
                    label, Qt.TextElideMode.ElideMiddle, max_label_width
                )
                painter.drawText(text_rect, _ALIGN_LEFT, elided_label)
                painter.drawText(text_rect, _ALIGN_RIGHT, f"{value:+.2f}")
                bar_rect = QRectF(zero_x, text_rect.bottom(), value * scale, 0.45 * line_height)
                painter.fillRect(bar_rect.normalized(), _BLUE if value > 0 else _ORANGE)


class Hydrograph(QWidget):
    """One or two named series on the same scale. None is a missing value."""

    def __init__(self, times: list[str], series: dict[str, list[float | None]]) -> None:
        super().__init__()
        self._times, self._series = times, series
        self.setFixedHeight(10 * self.fontMetrics().height())

    def paintEvent(self, _: Any) -> None:
        line_height = self.fontMetrics().height()
        peaks = {
            name: max((flow for flow in flows if flow is not None), default=0)
            for name, flows in self._series.items()
        }
        legend_rect = QRectF(0, 0, self.width(), line_height)
        axis_rect = QRectF(0, self.height() - line_height, self.width(), line_height)
        plot = QRectF(1, 1.3 * line_height, self.width() - 2, self.height() - 2.5 * line_height)
        x_scale = plot.width() / (len(self._times) - 1)
        y_scale = plot.height() / (max(peaks.values()) or 1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.drawLine(plot.bottomLeft(), plot.bottomRight())
            for alignment, time in ((_ALIGN_LEFT, self._times[0]), (_ALIGN_RIGHT, self._times[-1])):
                painter.drawText(axis_rect, alignment, time[:16].replace("T", " "))
            for (name, flows), colour, alignment in zip(
                self._series.items(), (_BLUE, _ORANGE), (_ALIGN_LEFT, _ALIGN_RIGHT)
            ):
                painter.setPen(QPen(colour, 2))
                label = tr("{}: peak {:.3g}").format(name, peaks[name])
                painter.drawText(legend_rect, alignment, label)
                for start_step, segment in enumerate(zip(flows, flows[1:])):
                    points = [
                        QPointF(plot.left() + step * x_scale, plot.bottom() - flow * y_scale)
                        for step, flow in enumerate(segment, start_step)
                        if flow is not None
                    ]
                    painter.drawPolyline(QPolygonF(points))
