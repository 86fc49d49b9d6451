"""Spate: validated flash-flood susceptibility maps.

run = spate.run(spate.MapSettings(dem="dem.tif", inventory="floods.gpkg"), out="floods")
run.summary["auc_spatial"]
"""

from spate.errors import InputError
from spate.settings import (
    ApplySettings,
    BasinsSettings,
    CalibrateSettings,
    CatchmentSettings,
    DemoSettings,
    DesignSettings,
    ExplainSettings,
    ImportanceSettings,
    MapSettings,
    PredictSettings,
    SensitivitySettings,
    SimulateSettings,
    StormSettings,
    TemperatureSettings,
    TerrainSettings,
)
from spate.settings.study import read_study

# The scientific libraries load on first use, so that `spate --help` is quick.
lazy from spate.workflows.runner import Run, check, run
lazy from spate.workflows.sensitivity.api import sensitivity_of

__all__ = [
    "ApplySettings",
    "BasinsSettings",
    "CalibrateSettings",
    "CatchmentSettings",
    "DemoSettings",
    "DesignSettings",
    "ExplainSettings",
    "ImportanceSettings",
    "InputError",
    "MapSettings",
    "PredictSettings",
    "Run",
    "SensitivitySettings",
    "SimulateSettings",
    "StormSettings",
    "TemperatureSettings",
    "TerrainSettings",
    "check",
    "read_study",
    "run",
    "sensitivity_of",
]
