"""The settings of the demonstrations."""

from typing import Literal

from spate.settings.base import Settings, define_option


class DemoSettings(Settings):
    """Try any of the four questions on a real DEM of Tennessee and simulated records."""

    command = "demo"
    title = "Demo"
    supports_cluster = True
    raster_outputs = ("susceptibility", "classes", "uncertainty", "applicability", "evidence")
    numeric_outputs = ("auc_spatial", "auc_random")

    question: Literal["map", "catchment", "sensitivity", "temperature"] = define_option(
        "Question", "The command to demonstrate.", "map"
    )
