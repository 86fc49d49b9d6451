"""`spate:install`: set up, repair, check or remove the backend."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingOutputString,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFile,
    QgsSettings,
)
from qgis.PyQt.QtGui import QIcon

from .. import settings_keys
from ..backend.environment import remove_installation, require_backend_python
from ..backend.installer import Installer
from ..backend.protocol import run_doctor
from ..i18n import tr
from ..resources import load_icon

INSTALL, CHECK, REMOVE = range(3)


class InstallAlgorithm(QgsProcessingAlgorithm):
    def createInstance(self) -> InstallAlgorithm:
        return InstallAlgorithm()

    def name(self) -> str:
        return "install"

    def displayName(self) -> str:
        return tr("Set up the backend")

    def icon(self) -> QIcon:
        return load_icon()

    def shortHelpString(self) -> str:
        return tr(
            "Spate computes in a Python of its own, so that nothing is installed into QGIS. This "
            "downloads its libraries and needs no admin rights. It takes a few minutes, once.\n"
            "With no internet, give a folder of wheels that was filled on another machine."
        )

    def initAlgorithm(self, configuration: Any = None) -> None:
        behavior = Qgis.ProcessingFileParameterBehavior.Folder
        actions = [tr("Set up, upgrade or repair"), tr("Check"), tr("Remove")]
        self.addParameter(
            QgsProcessingParameterEnum("ACTION", tr("Action"), actions, False, INSTALL)
        )
        self.addParameter(
            QgsProcessingParameterFile(
                "WHEELS", tr("Folder of wheels, for offline use"), behavior, optional=True
            )
        )
        self.addOutput(QgsProcessingOutputString("PYTHON", tr("The backend's interpreter")))
        self.addOutput(QgsProcessingOutputString("FINDINGS", tr("Report of the check")))

    def processAlgorithm(
        self, parameters: dict[str, Any], context: Any, feedback: Any
    ) -> dict[str, Any]:
        action = self.parameterAsEnum(parameters, "ACTION", context)
        if action == REMOVE:
            remove_installation()
            return {"PYTHON": ""}
        if action == CHECK:
            python = require_backend_python()
            report = run_doctor(python, feedback)
            feedback.pushConsoleInfo(report)
            return {"PYTHON": str(python), "FINDINGS": report}
        wheel_directory = self.parameterAsFile(parameters, "WHEELS", context)
        python = Installer(feedback, wheel_directory).install_backend()
        QgsSettings().setValue(settings_keys.WHEEL_DIRECTORY, wheel_directory)
        QgsSettings().remove(settings_keys.PYTHON)
        feedback.pushInfo(tr("The backend is ready."))
        return {"PYTHON": str(python)}
