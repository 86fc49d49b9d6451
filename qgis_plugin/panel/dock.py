"""The dock widget, which saves its pages' state in the project."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.core import QgsApplication, QgsProject, QgsXmlUtils
from qgis.gui import QgsDockWidget
from qgis.PyQt.QtWidgets import QTabWidget
from qgis.PyQt.QtXml import QDomDocument

from ..backend.environment import is_backend_ready
from ..i18n import tr
from .fields import FieldContext
from .question_page import QuestionPage
from .questions import list_questions
from .settings_page import SettingsPage
from .tasks import cancel_all_tasks

_PROJECT_ENTRY = "spate", "panel"  # scope and key


class Dock(QgsDockWidget):
    def __init__(self, canvas: Any) -> None:
        super().__init__("Spate")
        self.setObjectName("SpatePanel")
        self._canvas = canvas
        self.pages: dict[str, QuestionPage] = {}

    def showEvent(self, event: Any) -> None:
        if not self.pages:  # built lazily, so that a closed panel does not slow QGIS's startup
            self._build_pages()
        super().showEvent(event)

    def ensure_backend(self, on_ready: Callable[[], None]) -> None:
        if is_backend_ready():
            on_ready()
            return
        self.setUserVisible(True)
        self.tabs.setCurrentWidget(self.settings_page)
        self.settings_page.ensure_backend(self.settings_page.monitor, on_ready)

    def release_resources(self) -> None:
        cancel_all_tasks()
        if self.pages:
            self._save_state()
            for signal, slot in self._connections:
                signal.disconnect(slot)
        for page in self.pages.values():
            page.history.deactivate_inspector()

    def _build_pages(self) -> None:
        self.tabs, self.settings_page = QTabWidget(), SettingsPage()
        self._field_context = FieldContext(self._canvas)
        for question in list_questions():
            page = QuestionPage(question, self._field_context, self.settings_page)
            self.pages[question.name] = page
            self.tabs.addTab(page, question.tab_title)
        settings_icon = QgsApplication.getThemeIcon("/mActionOptions.svg")
        settings_index = self.tabs.addTab(self.settings_page, settings_icon, "")
        self.tabs.setTabToolTip(settings_index, tr("Settings"))
        self.tabs.setMinimumWidth(self.tabs.tabBar().sizeHint().width())
        self.setWidget(self.tabs)
        project = QgsProject.instance()
        self._connections = [
            (project.writeProject, self._save_state),
            (project.readProject, self._load_state),
            (project.cleared, self._load_state),
        ]
        for signal, slot in self._connections:
            signal.connect(slot)
        self._load_state()

    def _save_state(self, *_: Any) -> None:
        state = {name: page.get_state() for name, page in self.pages.items()}
        document, project = QDomDocument(), QgsProject.instance()
        document.appendChild(QgsXmlUtils.writeVariant(state, document))
        was_dirty = project.isDirty()
        project.writeEntry(*_PROJECT_ENTRY, document.toString())
        project.setDirty(was_dirty)

    def _load_state(self, *_: Any) -> None:
        document = QDomDocument()
        document.setContent(QgsProject.instance().readEntry(*_PROJECT_ENTRY)[0])
        state = QgsXmlUtils.readVariant(document.documentElement()) or {}
        for name, page in self.pages.items():
            page.set_state(state.get(name) or {})
