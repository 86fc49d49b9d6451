"""What if: retention basins, and a scenario of land cover."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

from spate.elements import Element, Subbasin
from spate.errors import Warn, cite_flag
from spate.hydrology.basin_model import BasinModel
from spate.hydrology.network import OUTLET
from spate.hydrology.parameters import rederive_lags, scale_mockus_lag
from spate.hydrology.retention import RetentionProblem
from spate.hydrology.simulation import Simulation, simulate
from spate.io.basin_models.reader import ModelFile
from spate.io.runs.summary import Layer
from spate.io.tables.columns import find_column
from spate.io.tables.writer import write_csv
from spate.io.vectors.reader import read_layer
from spate.report.catchments import what_if as report
from spate.report.catchments.maps import RETENTION_COLOUR
from spate.report.page import Block, Section
from spate.settings.catchments import WhatIfOptions
from spate.settings.source import Source
from spate.workflows.catchments.steps.map_features import MapFeatures, load_model_features
from spate.workflows.catchments.steps.model_inputs import load_model
from spate.workflows.catchments.steps.site_layers import SiteLayers
from spate.workflows.catchments.steps.summaries import WhatIfSummary
from spate.workflows.protocol import Context, Result

_CHANGE_BREAKS = [-np.inf, -10, -1, 1, 10, np.inf]  # percent
_CHANGE_LEGEND = [
    ("much lower", "Over 10% lower", "#542788"),
    ("lower", "1 to 10% lower", "#b2abd2"),
    ("same", "Within 1%", "#f7f7f7"),
    ("higher", "1 to 10% higher", "#fdb863"),
    ("much higher", "Over 10% higher", "#b35806"),
]


@dataclass(frozen=True)
class WhatIfInputs:
    features: MapFeatures | None
    scenario: BasinModel | None


def load_what_if(
    settings: WhatIfOptions,
    baseline: ModelFile,
    build_model: Callable[[ModelFile], BasinModel],
    context: Context,
) -> WhatIfInputs:
    """`build_model` applies the baseline's settings to the scenario."""
    scenario = None
    if settings.scenario:
        scenario = _read_scenario(settings.scenario, settings, baseline, context.progress.warn)
    elif settings.land_cover_change:
        scenario = _change_land_cover(settings.land_cover_change, baseline, context)
    features = load_model_features(baseline, settings.map, context)
    return WhatIfInputs(features, build_model(scenario) if scenario else None)


def run_what_if(
    settings: WhatIfOptions, inputs: WhatIfInputs, simulation: Simulation, context: Context
) -> list[Result[WhatIfSummary]]:
    directory, results = context.output_directory, []
    layers = SiteLayers(inputs.features, directory) if inputs.features else None
    if volume := settings.retention_volume:
        problem = RetentionProblem.from_largest_flood(
            simulation, volume, settings.retention_release
        )
        if problem.baseline_peak > 0:
            results.append(_site_retention(problem, settings.retention_count, layers, directory))
    if inputs.scenario:
        scenario = simulate(inputs.scenario, simulation.forcing)
        results.append(_compare_scenario(simulation, scenario, layers, directory))
    return results


def _read_scenario(
    source: Source, settings: WhatIfOptions, baseline: ModelFile, warn: Warn
) -> ModelFile:
    scenario = load_model(source, settings.reservoirs, warn)
    names, expected = (
        {element.name for element in model.elements if isinstance(element, Subbasin)}
        for model in (scenario, baseline)
    )
    if names != expected:
        raise source.make_error(
            f"only one of the two models has {', '.join(sorted(names ^ expected)[:8])}.",
            "Delineate the scenario with the same DEM, outlet and number of sub-basins.",
        )
    return replace(scenario, calibration=baseline.calibration)


def _change_land_cover(source: Source, baseline: ModelFile, context: Context) -> ModelFile:
    """The ground that a polygon covers is taken to have had its sub-basin's mean curve number."""
    if baseline.subbasins is None:
        raise source.make_error(
            "the model has no outlines to lay it on.",
            t"Use a basins.gpkg, or give an edited copy of the model as {cite_flag('scenario')}.",
        )
    crs = baseline.subbasins.estimate_utm_crs()
    outlines = baseline.subbasins.geometry.to_crs(crs).make_valid()
    layer = read_layer(source)
    values = layer[find_column(source, layer, source.field or "curve_number")]
    values = pd.to_numeric(values, errors="coerce")
    if not values.between(1, 100).all():
        raise source.make_error(
            "a polygon has no curve number from 1 to 100.", "Give each polygon its new one."
        )
    remaining, fractions = outlines, {}
    for value, polygons in layer.geometry.to_crs(crs).make_valid().groupby(values, sort=False):
        uncovered = remaining.difference(gpd.GeoSeries(polygons).union_all())
        fractions[value], remaining = (remaining.area - uncovered.area) / outlines.area, uncovered
    covered = pd.DataFrame(fractions).fillna(0).clip(lower=0)
    if not (changed_area := covered.sum(axis=1) @ outlines.area.fillna(0) / 1e6) > 1e-6:
        raise source.make_error(
            "it has no polygon within the catchment.", "Check the layer and its CRS."
        )
    context.add_note("land_cover_change", f"It covers {changed_area:,.2f} km² of the catchment.")
    derived_lags = rederive_lags(baseline.subbasins)

    def change_subbasin(basin: Element) -> Element:
        if not isinstance(basin, Subbasin):
            return basin
        old, row = basin.curve_number, covered.loc[basin.name]
        new = min(old + row.to_numpy() @ (row.index.to_numpy() - old), 100)
        lag = scale_mockus_lag(basin.lag, old, new) if basin.name in derived_lags else basin.lag
        return basin.update(curve_number=new, lag=lag)

    return replace(baseline, elements=list(map(change_subbasin, baseline.elements)))


def _site_retention(
    problem: RetentionProblem, count: int, layers: SiteLayers | None, directory: Path
) -> Result[WhatIfSummary]:
    sites, plan = problem.rank_sites(), problem.select_sites(count)
    write_csv(directory / "retention_sites.csv", sites.reset_index())
    write_csv(directory / "retention_plan.csv", plan.reset_index())
    blocks: list[Block] = report.build_retention_blocks(problem, sites, plan)
    map_layers: list[Layer] = []
    if layers:
        markers = layers.locate_markers(plan, "Retention basin", RETENTION_COLOUR)
        column, title = "peak_reduction_percent", "Fall in the outlet's peak with a basin here (%)"
        table = sites.reindex(layers.sites.index)
        fill = layers.write_sites(
            "retention_sites", "Retention sites", table, {column: (title, None)}
        )
        map_layers = [
            *layers.write_markers(markers, "retention", "Proposed retention basins"),
            fill.update(visible=False),
        ]
        blocks.insert(0, layers.draw_map(title, sites[column], None, markers))
    summary = WhatIfSummary(
        title="Retention",
        headline=report.build_retention_headline(problem, sites, plan, count),
        layers=map_layers,
        retention_sites=sites.reset_index().to_dict("records"),
        retention_plan=plan.reset_index().to_dict("records"),
    )
    return Result(summary, [Section("Where would storage help most?", blocks)])


def _compare_scenario(
    baseline: Simulation, scenario: Simulation, layers: SiteLayers | None, directory: Path
) -> Result[WhatIfSummary]:
    table = _tabulate_peaks(baseline).join(_tabulate_peaks(scenario).add_prefix("scenario_"))
    ratio = table["scenario_peak_m3s"] / table["peak_m3s"]
    table["peak_change_percent"] = 100 * (ratio - 1).fillna(0)
    write_csv(directory / "scenario.csv", table.reset_index())
    blocks: list[Block] = report.build_scenario_blocks(table, baseline.outlet, scenario.outlet)
    map_layers = []
    if layers:
        title = "Change in the peak at each sub-basin's outlet"
        labels = [value for value, _, _ in _CHANGE_LEGEND]
        change = pd.cut(table["peak_change_percent"], _CHANGE_BREAKS, labels=labels).astype(str)
        styles = {"change": (title, _CHANGE_LEGEND)}
        map_layers = [
            layers.write_sites("scenario", "Scenario", table.assign(change=change), styles)
        ]
        blocks.insert(0, layers.draw_map(title, change, _CHANGE_LEGEND))
    summary = WhatIfSummary(
        title="Scenario",
        headline=[report.describe_scenario(table.loc[OUTLET])],
        layers=map_layers,
        scenario_peak_m3s=scenario.outlet.max(),
    )
    return Result(summary, [Section("The scenario", blocks)])


def _tabulate_peaks(simulation: Simulation) -> pd.DataFrame:
    flows = simulation.tabulate_flows(simulation.total_flows).assign(**{OUTLET: simulation.outlet})
    columns = {
        "curve_number": {basin.name: basin.curve_number for basin in simulation.model.subbasins},
        "peak_m3s": flows.max(),
        "volume_m3": flows.sum() * 3600 * simulation.model.step,
    }
    return pd.DataFrame(columns, flows.columns.rename("name"))
