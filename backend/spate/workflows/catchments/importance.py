"""`spate importance`: which sub-basins or gauges best predict the discharge at the outlet."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from spate.elements import MAX_SUBBASINS
from spate.errors import InputError, Warn, cite_flag
from spate.hydrology.basin_model import BasinModel
from spate.hydrology.contribution import compute_contribution
from spate.hydrology.simulation import route_local_flows
from spate.io.basin_models.reader import ModelFile, find_layer, is_basin_model, locate_model
from spate.io.runs.summary import read_summary
from spate.io.tables.columns import find_column
from spate.io.tables.series import get_time_step, read_series
from spate.io.vectors.reader import read_layer, read_named_features
from spate.report.catchments.simulation import UNCALIBRATED_CAVEAT
from spate.settings import ImportanceSettings
from spate.settings.source import Source
from spate.workflows.catchments.steps.contribution import write_contribution
from spate.workflows.catchments.steps.map_features import (
    MapFeatures,
    load_high_percent,
    require_no_map,
)
from spate.workflows.catchments.steps.model_inputs import describe_model, load_model
from spate.workflows.catchments.steps.ranking import TITLE, run_ranking
from spate.workflows.catchments.steps.ranking_inputs import (
    FlowRecord,
    RankingInputs,
    build_ranking_inputs,
)
from spate.workflows.catchments.steps.simulation import DISCHARGE_FILE, TOTAL_FLOW_FILE
from spate.workflows.catchments.steps.simulation_inputs import format_period
from spate.workflows.catchments.steps.summaries import (
    ContributionSummary,
    ImportanceSummary,
    merge_results,
    tabulate_contribution,
)
from spate.workflows.protocol import Context, Result

_ROUTING_TOLERANCE = 0.02  # of the peak, for flows to count as those of a model
_MAX_UNUSED_FRACTION = 0.05  # of the outlet's record, without a warning


class _SimulationRun(ContributionSummary):
    command: Literal["simulate", "catchment", "calibrate"]
    peak_fall_percent: dict[str, float]
    calibrated: bool = False


@dataclass(frozen=True)
class ImportanceInputs:
    ranking: RankingInputs
    features: MapFeatures | None
    is_uncalibrated: bool


def load_inputs(settings: ImportanceSettings, context: Context) -> ImportanceInputs:
    source, warn = settings.discharge, context.progress.warn
    model = None
    if settings.basins and is_basin_model(settings.basins):
        model = load_model(settings.basins, None, lambda warning: None)
        describe_model(model, context)
    run = _find_simulation_run(source)
    record = _attach_run(_read_flows(settings, warn), run, source, warn)
    if model and not record.has_shares:
        record = _attach_model(record, model)
    gap_remedy = (
        t"Give a longer record, or use {cite_flag('exclude')} to omit the least complete series, "
        t"'{record.flows.count().idxmin()}'."
    )
    ranking = build_ranking_inputs(record, settings, source, gap_remedy)
    row_count = (record.flows.notna().all(axis=1) & record.outlet.notna()).sum()
    if (unused_fraction := 1 - row_count / record.outlet.count()) > _MAX_UNUSED_FRACTION:
        cause = (
            f"{unused_fraction:.0%} of the outlet's record is unused, as other series have gaps."
        )
        warn(source.make_warning(cause, gap_remedy))
    context.add_note(
        "discharge",
        f"{format_period(record.flows)}; {row_count:,} have all {record.flows.shape[1]} series.",
    )
    is_calibrated = run.calibrated if run else bool(model and model.calibration)
    return ImportanceInputs(
        ranking,
        _load_features(settings, model, record, context),
        record.total_flow is not None and not is_calibrated,
    )


def run(
    settings: ImportanceSettings, inputs: ImportanceInputs, context: Context
) -> Result[ImportanceSummary]:
    record, results = inputs.ranking.record, []
    if record.has_shares:
        results.append(
            write_contribution(record.contribution, inputs.features, context.output_directory)
        )
    ranking = run_ranking(settings, inputs.ranking, inputs.features, context)
    if inputs.is_uncalibrated:
        headline = [*ranking.summary.headline, UNCALIBRATED_CAVEAT]
        ranking = replace(ranking, summary=ranking.summary.update(headline=headline))
    return merge_results(ImportanceSummary, *results, ranking, title=TITLE)


def _read_flows(settings: ImportanceSettings, warn: Warn) -> FlowRecord:
    source = settings.discharge
    series = read_series(source, warn)
    target = find_column(source, series, settings.target, setting="target")
    excluded = [find_column(source, series, name, setting="exclude") for name in settings.exclude]
    flows = series.drop(columns=[target, *excluded])
    if not 2 <= flows.shape[1] <= MAX_SUBBASINS:
        raise source.make_error(
            f"it has {flows.shape[1]} series besides '{target}'.",
            f"Give 2 to {MAX_SUBBASINS} series to rank.",
        )
    return FlowRecord(flows, series[target])


def _find_simulation_run(source: Source) -> _SimulationRun | None:
    """The summary of the run whose discharge file is `source`."""
    if source.path.name != DISCHARGE_FILE:
        return None
    try:
        return read_summary(Source(source.path.parent), _SimulationRun)
    except InputError:
        return None


def _attach_run(
    record: FlowRecord, run: _SimulationRun | None, source: Source, warn: Warn
) -> FlowRecord:
    """A run of version 0.1 has the falls in the peaks, but no shares."""
    if not run:
        return record
    total_flow_source = Source(source.path.with_name(TOTAL_FLOW_FILE), setting=source.setting)
    if not total_flow_source.path.exists():
        warn(
            total_flow_source.make_warning(
                f"it is missing, so {DISCHARGE_FILE} may be treated as gauged flow.",
                "Restore it, or repeat the simulation.",
            )
        )
        return record
    if (contribution := tabulate_contribution(run)) is None:
        contribution = pd.Series(run.peak_fall_percent).to_frame("peak_fall_percent")
    return replace(
        record,
        total_flow=read_series(total_flow_source, warn).reindex(record.flows.index),
        contribution=contribution.rename_axis("name"),
    )


def _attach_model(record: FlowRecord, model_file: ModelFile) -> FlowRecord:
    """The flows are the model's local runoff if routing them through it gives the target."""
    step = get_time_step(record.flows) / pd.Timedelta("1h")
    model = BasinModel(model_file.elements, step, calibration=model_file.calibration)
    if not all(basin.name in record.flows for basin in model.subbasins):
        return record
    routed = route_local_flows(model, record.flows)
    error = (routed.outlet - record.outlet).abs().max()
    if not error <= _ROUTING_TOLERANCE * record.outlet.max():
        return record
    total_flow = routed.tabulate_flows(routed.total_flows)
    is_outlet = [np.array_equal(flow, routed.outlet, True) for _, flow in total_flow.items()]
    return replace(
        record,
        total_flow=total_flow.assign(**dict.fromkeys(total_flow.columns[is_outlet], record.outlet)),
        contribution=compute_contribution(routed).table,
    )


def _load_features(
    settings: ImportanceSettings, model: ModelFile | None, record: FlowRecord, context: Context
) -> MapFeatures | None:
    if not settings.basins or (model and model.subbasins is None):
        require_no_map(settings.map)
        return None
    source, names = locate_model(settings.basins), list(record.flows)
    site_layer = find_layer(source, "subbasins") or source
    sites = read_named_features(site_layer, [*names, record.outlet.name])
    if missing := [name for name in names if name not in sites.index]:
        context.progress.warn(
            source.make_warning(
                f"it has no feature named {', '.join(missing[:8])}, so those series are not mapped."
            )
        )
    context.add_note("basins", f"{len(sites)} of them match a column.")
    reach_layer, outlet_layer = find_layer(source, "reaches"), find_layer(source, "outlets")
    outlets = read_named_features(outlet_layer, names) if outlet_layer else sites
    return MapFeatures(
        sites,
        read_layer(reach_layer) if reach_layer else None,
        outlets[outlets.geom_type.str.contains("Point")].representative_point(),
        load_high_percent(settings.map, sites.geometry, context),
    )
