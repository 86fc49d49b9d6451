"""`spate:print`: a run's map as a print layout and a PDF."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsLayoutExporter,
    QgsProcessingAlgorithm,
    QgsProcessingException,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterString,
    QgsProject,
)
from qgis.PyQt.QtGui import QIcon

from ..i18n import tr
from ..layers.layout import build_layout
from ..layers.loading import RunLayers
from ..layers.saved_run import read_run
from ..resources import load_icon


class PrintAlgorithm(QgsProcessingAlgorithm):
    def createInstance(self) -> PrintAlgorithm:
        return PrintAlgorithm()

    def name(self) -> str:
        return "print"

    def displayName(self) -> str:
        return tr("Print a map")

    def icon(self) -> QIcon:
        return load_icon("report")

    def flags(self) -> Any:
        flag = Qgis.ProcessingAlgorithmFlag
        return super().flags() | flag.NoThreading | flag.RequiresProject

    def shortHelpString(self) -> str:
        return tr(
            "Makes an A4 PDF of a run's map, with its legend, scale bar, validation figures and "
            "sources. The layout stays in the project, under Project > Layouts, for you to "
            "change."
        )

    def initAlgorithm(self, configuration: Any = None) -> None:
        self.addParameter(
            QgsProcessingParameterFile(
                "RUN", tr("Run folder"), Qgis.ProcessingFileParameterBehavior.Folder
            )
        )
        self.addParameter(QgsProcessingParameterString("TITLE", tr("Title"), optional=True))
        self.addParameter(
            QgsProcessingParameterBoolean("ATLAS", tr("A page for each of the run's zones"), False)
        )
        self.addParameter(QgsProcessingParameterFileDestination("OUTPUT", "PDF", "PDF (*.pdf)"))

    def processAlgorithm(
        self, parameters: dict[str, Any], context: Any, feedback: Any
    ) -> dict[str, Any]:
        run = read_run(Path(self.parameterAsFile(parameters, "RUN", context)))
        pdf_path = self.parameterAsFileOutput(parameters, "OUTPUT", context)
        title = self.parameterAsString(parameters, "TITLE", context) or run.summary["title"]
        is_atlas = self.parameterAsBoolean(parameters, "ATLAS", context)
        entries = [entry for entry in run.summary["layers"] if entry["visible"]]
        zone_entry = run.find_entry("exposure.gpkg")
        if not entries:
            raise QgsProcessingException(tr("{}: that run has no map.").format(run.directory))
        if is_atlas and not zone_entry:
            raise QgsProcessingException(tr("{}: that run has no zones.").format(run.directory))

        project = context.project() or QgsProject.instance()
        load_layer = RunLayers(run, project).load_layer
        map_layers = [load_layer(entry) for entry in entries]
        legend_layers = [layer for layer, entry in zip(map_layers, entries) if not entry["relief"]]
        zone_layer = load_layer(zone_entry) if is_atlas else None
        layout = build_layout(project, title, run.summary, map_layers, legend_layers, zone_layer)

        settings = QgsLayoutExporter.PdfExportSettings()
        settings.dpi = 200
        if is_atlas:
            result = QgsLayoutExporter.exportToPdf(layout.atlas(), pdf_path, settings)[0]
        else:
            result = QgsLayoutExporter(layout).exportToPdf(pdf_path, settings)
        if result != QgsLayoutExporter.ExportResult.Success:
            message = tr("{} cannot be written. Close it if it is open, or choose another name.")
            raise QgsProcessingException(message.format(pdf_path))
        return {"OUTPUT": pdf_path}
