"""The settings of the parameter sensitivity commands."""

from typing import Literal, Self

from pydantic import model_validator

from spate.errors import InputError, cite_flag
from spate.settings.base import File, SeededSettings, Vector, define_option


class SamplingSettings(SeededSettings):
    samples: int | None = define_option(
        "Samples",
        "Rows of matrix A. Unless given, 10,000, or 1,000 for a catchment model.",
        None,
        ge=50,
        le=1_000_000,
    )
    no_sobol: bool = define_option(
        "Metamodels only",
        "Skip the Sobol' runs, which are one more than the parameters for each sample.",
        False,
    )


class DesignSettings(SamplingSettings):
    """Write the parameter sets at which to run any outside model, such as VIC, HEC-HMS or SWAT.

    Add a column of results to design.csv, and give it to the sensitivity analysis as its runs.
    """

    command = "design"
    title = "Sampling design for an outside model"

    ranges: File = define_option(
        "Parameter ranges", "A table with the columns parameter, min and max."
    )


class SensitivitySettings(SamplingSettings):
    """Find which parameters of a hydrologic model matter, by Sobol' indices and by metamodels.

    Choose a built-in model and its forcing, or give the table of runs of any other model.
    """

    command = "sensitivity"
    title = "Parameter sensitivity"
    supports_cluster = True

    model: Literal["hbv", "hymod", "catchment"] | None = define_option(
        "Model", "HBV, HyMod, or a sub-basin model.", None
    )
    forcing: File | None = define_option("Forcing", "A daily table of the columns below.", None)
    precipitation: str | None = define_option(
        "Precipitation column", "In mm a day.", None, column_of="forcing"
    )
    pet: str | None = define_option(
        "Potential evaporation column", "In mm a day.", None, column_of="forcing"
    )
    air_temperature: str | None = define_option(
        "Air temperature column", "In °C, for HBV.", None, column_of="forcing"
    )
    observed: str | None = define_option(
        "Observed flow column",
        "In mm a day; for a catchment model, m³/s.",
        None,
        column_of="forcing",
    )
    runs: File | None = define_option(
        "Runs of an outside model", "A row for each run: parameters and a result.", None
    )
    target: str | None = define_option(
        "Result column", "Of the runs. A blank is a failed run.", None, column_of="runs"
    )
    basins: File | None = define_option(
        "Sub-basin model", "basins.gpkg or a .basin file.", None, advanced=True
    )
    rain: File | None = define_option(
        "Rain", "For the sub-basin model, as in a simulation.", None, advanced=True
    )
    gauges: Vector | None = define_option(
        "Rain gauges", "Points named as the rain's columns are.", None, advanced=True
    )
    score: Literal["kge", "nse"] = define_option(
        "Score",
        "Against observed flow. A catchment model without any is judged by its peak.",
        "kge",
        advanced=True,
    )
    ranges: File | None = define_option(
        "Your own ranges", "Like the ranges.csv of an earlier run.", None, advanced=True
    )
    area_km2: float | None = define_option(
        "Catchment area (km²)", "If observed flow is in m³/s.", None, gt=0, advanced=True
    )
    warm_up: int = define_option(
        "Warm-up (days)", "Not scored, for HBV and HyMod.", 365, ge=0, advanced=True
    )
    exclude: tuple[str, ...] = define_option(
        "Columns to leave out", "A column of the runs that is no parameter.", (), advanced=True
    )
    no_checks: bool = define_option(
        "Skip the checks",
        "Leave out the sanity check and the convergence test.",
        False,
        advanced=True,
    )

    @model_validator(mode="after")
    def _require_model_inputs(self) -> Self:
        self.require_at_most_one("model", "runs")
        if not (self.model or self.runs):
            raise InputError(
                "There is no model to analyse.",
                t"Give {cite_flag('runs')} and {cite_flag('target')}, or a {cite_flag('model')}.",
                setting="model",
            )
        lumped_inputs = ["forcing", "precipitation", "pet", "observed"]
        observation_inputs = ["forcing", "observed"] if self.forcing or self.observed else []
        required_names = {
            "hbv": [*lumped_inputs, "air_temperature"],
            "hymod": lumped_inputs,
            "catchment": ["basins", "rain", *observation_inputs],
            None: ["target"],
        }[self.model]
        match [name for name in required_names if not getattr(self, name)]:
            case [first, *others]:
                flags = sum((t" and {cite_flag(name)}" for name in others), t"{cite_flag(first)}")
                raise InputError(
                    "A required setting is missing.", t"Give " + flags + t".", setting=first
                )
        return self
