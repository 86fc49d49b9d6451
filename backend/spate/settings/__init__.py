"""Every option of every workflow, defined once. Nothing here imports a scientific library."""

from spate.settings.base import Settings
from spate.settings.catchments import (
    BasinsSettings,
    CalibrateSettings,
    CatchmentSettings,
    ImportanceSettings,
    SimulateSettings,
    StormSettings,
)
from spate.settings.demo import DemoSettings
from spate.settings.maps import ApplySettings, ExplainSettings, MapSettings, TerrainSettings
from spate.settings.sensitivity import DesignSettings, SensitivitySettings
from spate.settings.temperature import PredictSettings, TemperatureSettings

WORKFLOWS: dict[str, type[Settings]] = {
    model.command: model
    for model in (
        MapSettings,
        ApplySettings,
        ExplainSettings,
        TerrainSettings,
        CatchmentSettings,
        BasinsSettings,
        SimulateSettings,
        StormSettings,
        CalibrateSettings,
        ImportanceSettings,
        SensitivitySettings,
        DesignSettings,
        TemperatureSettings,
        PredictSettings,
        DemoSettings,
    )
}
