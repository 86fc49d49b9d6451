"""Translation. `make translations` extracts each literal passed to `tr`, and the option texts."""

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QCoreApplication, QLocale, QTranslator

from .resources import RESOURCE_DIRECTORY


def tr(text: str) -> str:
    return QCoreApplication.translate("Spate", text.encode())


def load_translator() -> QTranslator:
    """Load the catalogue for QGIS's locale, such as spate_de.qm, if there is one."""
    translator = QTranslator()
    translator.load(QLocale(QgsApplication.locale()), "spate", "_", str(RESOURCE_DIRECTORY))
    return translator
