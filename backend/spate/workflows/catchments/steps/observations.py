"""Gauged flow, matched to the elements of a basin model and to the times of its rain."""

from dataclasses import dataclass

import pandas as pd

from spate.errors import Warn
from spate.hydrology.network import OUTLET, Network
from spate.io.tables.columns import find_column
from spate.io.tables.series import (
    format_time_step,
    get_time_step,
    read_series,
    require_non_negative,
)
from spate.settings.source import Source

_MAX_RUNOFF_RATIO = 3  # snowmelt, base flow and undercatch can take it past 1, but not this far


@dataclass(frozen=True)
class Observations:
    flows: pd.DataFrame  # by gauge, the one of largest area first, at the times of the rain
    elements: dict[str, str]  # by gauge


def read_observations(
    source: Source, network: Network, rain: pd.DataFrame, warn: Warn
) -> Observations:
    table = read_series(source, warn)
    if source.field:
        table = table[[find_column(source, table, source.field)]]
    elements = _match_elements(source, list(table), network, warn)
    require_non_negative(source, table[list(elements)])
    flows = align_to_rain(source, table[list(elements)], rain)
    for gauge, flow in flows.items():
        _check_runoff_ratio(source, flow, elements[gauge], network, rain, warn)
    gauges = sorted(elements, key=lambda gauge: -network.upstream_areas[elements[gauge]])
    return Observations(flows[gauges], elements)


def align_to_rain(source: Source, flows: pd.DataFrame, rain: pd.DataFrame) -> pd.DataFrame:
    """The values at the rain's stamps."""
    step, rain_step = get_time_step(flows), get_time_step(rain)
    if step > rain_step:
        raise source.make_error(
            f"its time step is {format_time_step(step)}, but the rain's is "
            f"{format_time_step(rain_step)}.",
            "Resample one of them.",
        )
    aligned = flows.reindex(rain.index, method="nearest", tolerance=step / 2)
    if not aligned.count().any():
        raise source.make_error(
            f"it spans {flows.index[0]} to {flows.index[-1]}, and has no value in the rain's "
            f"period, {rain.index[0]} to {rain.index[-1]}.",
            "Give flow and rain of the same period.",
        )
    return aligned


def _match_elements(
    source: Source, columns: list[str], network: Network, warn: Warn
) -> dict[str, str]:
    sites = {name.casefold(): element for name, element in network.sites.items()}
    elements = {
        column: sites[column.casefold()] for column in columns if column.casefold() in sites
    }
    remedy = f"Name each column {OUTLET}, or for an element such as {network.subbasins[0].name}."
    if not elements and len(columns) == 1:
        warn(source.make_warning(f"its one column, '{columns[0]}', is taken as the outlet's flow."))
        return {columns[0]: network.outlet_name}
    if unmatched := [column for column in columns if column not in elements]:
        cause = f"the model has no element named {', '.join(unmatched[:8])}"
        if not elements:
            raise source.make_error(f"{cause}.", remedy)
        warn(source.make_warning(f"{cause}, so that flow is not used.", remedy))
    for column, element in elements.items():
        if list(elements.values()).count(element) > 1:
            cause = f"'{column}' and another column both measure {element}."
            raise source.make_error(cause, "Keep one of them.")
        if not network.upstream_areas[element]:
            raise source.make_error(f"no sub-basin drains to {element}.", remedy)
    return elements


def _check_runoff_ratio(
    source: Source, flow: pd.Series, element: str, network: Network, rain: pd.DataFrame, warn: Warn
) -> None:
    rain_depths, area = rain.mean(axis=1), network.upstream_areas[element]
    valid_mask = flow.notna() & rain_depths.notna()
    runoff_mm = flow[valid_mask].sum() * 3.6 * network.step / area
    rain_mm = rain_depths[valid_mask].sum()
    cause = (
        f"'{flow.name}' amounts to {runoff_mm:,.0f} mm over the {area:,.4g} km² above {element}, "
        f"from {rain_mm:,.0f} mm of rain."
    )
    remedy = "Give flow in m³/s, in a column named for the element that the gauge measures."
    if runoff_mm > _MAX_RUNOFF_RATIO * rain_mm:
        raise source.make_error(cause, remedy)
    if runoff_mm > rain_mm:
        warn(source.make_warning(cause, remedy))
