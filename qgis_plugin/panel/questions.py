"""The fields of each page. A command's remaining parameters go in the Advanced group."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..i18n import tr


@dataclass(frozen=True)
class Mode:
    """A command that answers a question, and the roles of its Processing parameters."""

    title: str
    command: str
    required: list[str]
    optional: list[str]
    fixed_values: dict[str, str] = field(default_factory=dict)
    hidden: list[str] = field(default_factory=list)

    @property
    def primary(self) -> list[str]:
        """The parameters that are displayed outside the Advanced group, in order."""
        return [*self.required, *self.optional]


@dataclass(frozen=True)
class Question:
    name: str  # the demo's QUESTION, and the page's key in the project file
    tab_title: str
    text: str
    modes: list[Mode]  # the project file stores an index into this list


def _list_subbasin_modes() -> list[Mode]:
    delineation = ["OUTLET", "COUNT", "CURVE_NUMBER"]
    retention = ["RETENTION_VOLUME", "RETENTION_COUNT"]
    storm_options = ["DEPTHS", "RETURN_PERIOD", "AREAL_REDUCTION", "CLIMATE_FACTOR", "STEP"]
    record_options = ["BASIN_WIDE_RAIN", "DRY_SPELL", "NO_RESET", "ROUTING", "TEST_FROM", "SEED"]
    redundant = ["RAIN_PER_SUBBASIN"]
    return [
        Mode(
            tr("From a DEM and rain"),
            "catchment",
            required=["DEM", "RAIN"],
            optional=["GAUGES", *delineation, "LEAD", "SITES", *retention],
            hidden=[*storm_options, *redundant],
        ),
        Mode(
            tr("From a table of flows"),
            "importance",
            required=["DISCHARGE", "TARGET"],
            optional=["BASINS", "LEAD", "SITES"],
        ),
        Mode(
            tr("From a DEM and a design storm"),
            "catchment",
            required=["DEM", "DEPTH", "DURATION"],
            optional=["PATTERN", *delineation, *retention],
            hidden=["DEPTHS", "RETURN_PERIOD", *record_options, *redundant],
        ),
        Mode(
            tr("Build a model from a DEM"),
            "basins",
            required=["DEM"],
            optional=[*delineation, "LAND_COVER", "LAND_COVER_CODES"],
        ),
        Mode(
            tr("Design storms on a model"),
            "storm",
            required=["BASINS"],
            optional=["DEPTH", "DURATION", "DEPTHS", "PATTERN", *retention, "LAND_COVER_CHANGE"],
        ),
        Mode(
            tr("A rain record on a model"),
            "simulate",
            required=["BASINS", "RAIN"],
            optional=["GAUGES", *retention, "LAND_COVER_CHANGE"],
            hidden=redundant,
        ),
        Mode(
            tr("Calibrate a model"),
            "calibrate",
            required=["BASINS", "RAIN", "OBSERVED"],
            optional=["GAUGES", "PET", "TEST_FROM"],
            hidden=redundant,
        ),
    ]


def list_questions() -> list[Question]:
    forcing_parameters = ["FORCING", "PRECIPITATION", "PET", "OBSERVED"]
    return [
        Question(
            "map",
            tr("Map"),
            tr("Where are flash floods likely?"),
            [
                Mode(
                    "",
                    "map",
                    required=["DEM"],
                    optional=[
                        "INVENTORY",
                        "INVENTORY_SELECTED",
                        "LABEL_FIELD",
                        "FACTOR",
                        "RIVERS",
                        "AREA",
                        "ZONES",
                        "PRESET",
                    ],
                )
            ],
        ),
        Question(
            "catchment",
            tr("Sub-basins"),
            tr("Which sub-basins drive the outlet's floods?"),
            _list_subbasin_modes(),
        ),
        Question(
            "sensitivity",
            tr("Parameters"),
            tr("Which parameters of the model matter?"),
            [
                Mode(
                    "HBV",
                    "sensitivity",
                    required=[*forcing_parameters, "AIR_TEMPERATURE"],
                    optional=["SAMPLES"],
                    fixed_values={"MODEL": "hbv"},
                    hidden=["EXCLUDE"],
                ),
                Mode(
                    "HyMod",
                    "sensitivity",
                    required=forcing_parameters,
                    optional=["SAMPLES"],
                    fixed_values={"MODEL": "hymod"},
                    hidden=["EXCLUDE"],
                ),
                Mode(
                    tr("A sub-basin model"),
                    "sensitivity",
                    required=["BASINS", "RAIN"],
                    optional=["GAUGES", "FORCING", "OBSERVED", "SAMPLES"],
                    fixed_values={"MODEL": "catchment"},
                    hidden=["EXCLUDE", "AREA_KM2", "WARM_UP"],
                ),
                Mode(
                    tr("Runs of any other model"),
                    "sensitivity",
                    required=["RUNS", "TARGET"],
                    optional=[],
                    fixed_values={"MODEL": ""},
                    hidden=["SCORE", "RANGES", "AREA_KM2", "WARM_UP", "NO_SOBOL"],
                ),
            ],
        ),
        Question(
            "temperature",
            tr("Temperature"),
            tr("What drives this river's temperature?"),
            [
                Mode(
                    "",
                    "temperature",
                    required=["SERIES", "TARGET", "TEST_FROM"],
                    optional=["STATION", "STATIC", "WARMING"],
                )
            ],
        ),
    ]
