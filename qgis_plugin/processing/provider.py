"""The provider: one algorithm per backend command, plus `print` and `install`."""

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtGui import QIcon

from ..backend.workflows import load_workflows
from ..resources import load_icon
from .install_algorithm import InstallAlgorithm
from .print_algorithm import PrintAlgorithm
from .workflow_algorithm import WorkflowAlgorithm


class Provider(QgsProcessingProvider):
    run_finished = pyqtSignal(str, str)  # the run's title and directory

    def id(self) -> str:
        return "spate"

    def name(self) -> str:
        return "Spate"

    def icon(self) -> QIcon:
        return load_icon()

    def loadAlgorithms(self) -> None:
        self.addAlgorithm(PrintAlgorithm())
        self.addAlgorithm(InstallAlgorithm())
        for workflow in load_workflows().values():
            self.addAlgorithm(WorkflowAlgorithm(workflow, self.run_finished.emit))
