"""The keys of summary.json for each sub-basin command, and how its steps' results combine."""

from datetime import datetime
from typing import Any, Literal

import pandas as pd

from spate.io.runs.summary import OMIT_IF_NONE, Record, Summary
from spate.workflows.protocol import Result

# From the top down. Of the layers that fill the sub-basins, only the top visible one is shown.
_OVERLAYS = ("retention", "gauges", "outlets", "reaches")
_FILLS = ("priority", "retention_sites", "scenario", "contribution", "importance", "subbasins")


class BasinsSummary(Summary):
    area_km2: float
    subbasins: int
    outlet: tuple[float, float]
    outlet_shift_m: float


class PeakShare(Record):
    area_km2: float
    peak_share: float
    peak_share_per_km2: float
    peak_fall_percent: float
    contribution_group: str


class ContributionSummary(Summary):
    contribution: dict[str, PeakShare] | None = OMIT_IF_NONE  # by sub-basin, the largest first
    priority: dict[str, str] | None = OMIT_IF_NONE  # by sub-basin


class RetentionSite(Record):
    site: str
    order: int
    volume_m3: float
    release_m3s: float
    outlet_peak_m3s: float
    peak_reduction_percent: float


class WhatIfSummary(Summary):
    retention_sites: list[RetentionSite] | None = OMIT_IF_NONE  # each on its own
    retention_plan: list[RetentionSite] | None = OMIT_IF_NONE  # each with those before it
    scenario_peak_m3s: float | None = OMIT_IF_NONE


class Balance(Record):
    rain_mm: float
    losses_mm: float
    outflow_mm: float
    still_on_its_way_mm: float
    error_percent: float | None


class FlowSummary(Summary):
    calibrated: bool
    time_step: str
    peak_m3s: float
    balance: Balance


class SimulationSummary(WhatIfSummary, ContributionSummary, FlowSummary):
    peak_fall_percent: dict[str, float]  # by sub-basin


class StormPeak(Record):
    storm: str
    return_period_years: float | None
    duration_hours: float
    depth_mm: float
    peak_m3s: float
    volume_m3: float


class StormSummary(WhatIfSummary, ContributionSummary, FlowSummary):
    """The keys that it inherits are those of the storm with the highest peak."""

    storms: list[StormPeak]  # at the outlet, the critical duration of each return period


class Skill(Record):
    nse: float
    kge: float
    volume_error_percent: float
    peak_error_percent: float
    timing_error_hours: float


class GaugeSkill(Record):
    element: str
    area_km2: float
    calibration: Skill | None
    test: Skill | None


class CalibrationSummary(SimulationSummary):
    model: str  # the calibrated model's file
    test_from: datetime | None
    parameters: dict[str, float]
    gauges: dict[str, GaugeSkill]  # the one of largest area first


class Metrics(Record):
    """On held-out floods."""

    rmse: float
    mae: float
    r2: float


class ModelMetrics(Metrics):
    options: str
    fold_rmse: float


class SkillCurvePoint(Metrics):
    series: int  # the number of top-ranked series used


class GaugeSite(Metrics):
    name: str
    order: int


class LeadResult(Record):
    rows: int
    best_model: str
    models: dict[str, ModelMetrics]
    groups: dict[str, list[str]]
    tied_with_best: list[str]
    skill_curve: list[SkillCurvePoint]
    minor_alone: Metrics | None


class ImportanceSummary(ContributionSummary):
    kind: Literal["simulated local runoff", "given series"]
    time_step: str
    leads: dict[int, LeadResult]  # empty if a simulation has too few floods to test predictors on
    gauge_plan: list[GaugeSite]
    gauge_lead: int | None  # steps


class CatchmentSummary(ImportanceSummary, SimulationSummary, BasinsSummary):
    """The keys of all three steps."""


class CatchmentStormSummary(StormSummary, BasinsSummary):
    """The keys of both steps."""


def tabulate_contribution(summary: ContributionSummary) -> pd.DataFrame | None:
    if summary.contribution is None:
        return None
    rows = {name: dict(share) for name, share in summary.contribution.items()}
    return pd.DataFrame.from_dict(rows, "index").rename_axis("name")


def merge_results[S: Summary](schema: type[S], *results: Result, **fields: Any) -> Result[S]:
    """The headlines and sections in the order of `results`, with their keys and `fields`."""
    summaries = [result.summary for result in results]
    layers = {layer.layername: layer for summary in summaries for layer in summary.layers}
    visible_fills = [name for name in _FILLS if name in layers and layers[name].visible]
    merged = {key: value for summary in summaries for key, value in summary if value is not None}
    merged["headline"] = [sentence for summary in summaries for sentence in summary.headline]
    merged["layers"] = [
        layers[name].update(visible=False) if name in visible_fills[1:] else layers[name]
        for name in (*_OVERLAYS, *_FILLS)
        if name in layers
    ]
    missing = {key: None for summary in summaries for key, value in summary if value is None}
    sections = [section for result in results for section in result.sections]
    return Result(schema.model_validate(missing | merged | fields), sections)
