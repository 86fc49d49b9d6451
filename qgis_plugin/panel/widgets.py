"""Widget factories and the message list. Colours and sizes come from the theme and its font."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication
from qgis.gui import QgsScrollArea
from qgis.PyQt.QtCore import Qt, QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ..resources import load_icon

_THEME_ICONS = {"note": "/mIconSuccess.svg", "warning": "/mIconWarning.svg"}


def create_label(text: str = "", bold: bool = False) -> QLabel:
    """Use plain text, since `text` may include user input. A long path does not widen the panel."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setWordWrap(True)
    label.setMinimumWidth(1)
    label.setStyleSheet("font-weight: bold" if bold else "")
    return label


def create_button(title: str, on_click: Callable[[], Any]) -> QPushButton:
    button = QPushButton(title)
    button.clicked.connect(lambda _: on_click())
    return button


def create_icon_button(icon_name: str, tooltip: str, on_click: Callable[[], Any]) -> QToolButton:
    button = QToolButton()
    button.setIcon(QgsApplication.getThemeIcon(icon_name))
    button.setToolTip(tooltip)
    button.clicked.connect(lambda _: on_click())
    return button


def create_row(*children: QWidget, container: QWidget | None = None) -> QWidget:
    return _set_layout(container, QHBoxLayout(), children)


def create_column(*children: QWidget, container: QWidget | None = None) -> QWidget:
    return _set_layout(container, QVBoxLayout(), children)


def create_padded_column(*children: QWidget, container: QWidget | None = None) -> QWidget:
    column = create_column(*children, container=container)
    column.layout().setContentsMargins(-1, -1, -1, -1)  # the theme's margins
    return column


def create_scroll_area(*children: QWidget) -> QWidget:
    """QgsScrollArea does not send wheel events to the inputs that scroll under the pointer."""
    scroll_area, content = QgsScrollArea(), create_padded_column(*children)
    content.layout().addStretch(1)
    scroll_area.setWidget(content)
    scroll_area.setWidgetResizable(True)
    scroll_area.setFrameShape(QFrame.Shape.NoFrame)
    return scroll_area


def remove_children(container: QWidget) -> None:
    while item := container.layout().takeAt(0):
        item.widget().hide()
        item.widget().deleteLater()


def open_path(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))


def _set_layout(container: QWidget | None, layout: Any, children: tuple[QWidget, ...]) -> QWidget:
    """Lay out `children` in `container`, or in a new widget if that is None."""
    container = QWidget() if container is None else container
    layout.setContentsMargins(0, 0, 0, 0)
    container.setLayout(layout)
    for child in children:
        layout.addWidget(child)
    return container


class MessageList(QWidget):
    """Messages, each with the icon of its level: note, warning or error."""

    def __init__(self) -> None:
        super().__init__()
        self.items: list[tuple[str, str]] = []  # level and text
        create_column(container=self).hide()

    def add_message(self, level: str, text: str) -> None:
        icon_name, icon_label = _THEME_ICONS.get(level), QLabel()
        icon = QgsApplication.getThemeIcon(icon_name) if icon_name else load_icon(level)
        icon_label.setPixmap(icon.pixmap(self.fontMetrics().height()))
        icon_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        icon_label.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        self.layout().addWidget(create_row(icon_label, create_label(text)))
        self.items.append((level, text))
        self.show()

    def clear_messages(self) -> None:
        remove_children(self)
        self.items = []
        self.hide()
