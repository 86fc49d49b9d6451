"""The peaks and hydrographs of design storms."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from spate.hydrology.network import OUTLET
from spate.report.catchments.simulation import format_rounded
from spate.report.drawing import create_panels
from spate.report.page import Block, Picture, Section, Table

_TITLES = {
    "area_km2": "Area (km²)",
    "depth_mm": "Depth (mm)",
    "peak_m3s": "Peak (m³/s)",
    "scenario_peak_m3s": "Scenario's peak (m³/s)",
    "time_to_peak_hours": "Time to peak (h)",
    "volume_m3": "Volume (m³)",
}
_FORMATS = dict.fromkeys(_TITLES.values(), ",.1f") | {"Volume (m³)": ",.0f"}


def describe_storm(design: pd.Series, conditions: str, has_several_durations: bool) -> str:
    """`design` is the outlet's row of peaks.csv for the storm with the highest peak."""
    years = design["return_period_years"]
    storm = f"{design['depth_mm']:.4g} mm in {design['duration_hours']:.3g} h"
    storm += f" ({conditions})" if np.isnan(years) else f" ({years:g}-year; {conditions})"
    if not design["peak_m3s"]:
        return f"A storm of {storm} does not exceed the initial losses, so nothing runs off."
    sentence = (
        f"A storm of {storm} gives a peak of {format_rounded(design['peak_m3s'], 4)} m³/s at the "
        f"outlet, {design['time_to_peak_hours']:.1f} h after the rain starts, and a volume of "
        f"{format_rounded(design['volume_m3'], 3)} m³."
    )
    return sentence + " That is the critical duration." * has_several_durations


def build_storm_section(
    peaks: pd.DataFrame, design: pd.Series, rain: pd.Series, hydrographs: Mapping[str, pd.DataFrame]
) -> Section:
    """`hydrographs` are those of each return period's critical storm, and `rain` is `design`'s."""
    outlet_peaks = peaks[peaks["name"] == OUTLET]
    blocks: list[Block] = [
        Picture(
            f"The rain of the storm '{design['storm']}', and the flow at the outlet.",
            lambda: _draw_hydrographs(rain, hydrographs),
            key=True,
        )
    ]
    if outlet_peaks["duration_hours"].nunique() > 1:
        caption = "The outlet's peak by duration. The highest is at the critical duration."
        blocks.append(Picture(caption, lambda: _draw_peaks(outlet_peaks), key=True))
    critical = outlet_peaks[outlet_peaks["critical"]].set_index("storm")
    elements = peaks[peaks["storm"] == design["storm"]].set_index("name")
    tables = {
        "At the outlet": critical.drop(columns="area_km2"),
        f"At each element, in the storm '{design['storm']}'": elements.drop(columns="depth_mm"),
    }
    for caption, table in tables.items():
        table = table.filter(_TITLES).rename(columns=_TITLES)
        blocks.append(Table(caption, table, _FORMATS, collapsed=len(table) > 20))
    return Section("The design storms", blocks)


def _list_colours(count: int) -> list[tuple[float, ...]]:
    return list(colormaps["viridis"](np.linspace(0.2, 0.85, count)))[::-1]


def _draw_hydrographs(rain: pd.Series, hydrographs: Mapping[str, pd.DataFrame]) -> Figure:
    figure, (rain_axes, flow_axes) = create_panels(2, 1, 2.1)
    rain_axes.sharex(flow_axes)
    rain_axes.fill_between(rain.index, rain / rain.index[1], step="pre", lw=0)
    rain_axes.set(ylabel="Rain (mm/h)", ylim=0)
    colours = _list_colours(len(hydrographs))
    for (label, flows), colour in zip(hydrographs.items(), colours, strict=True):
        flow_axes.plot(flows[OUTLET], label=label, color=colour)
    flow_axes.set(xlabel="Hours from the start of the rain", ylabel="Outlet (m³/s)", xlim=0, ylim=0)
    flow_axes.legend(fontsize=8, ncols=1 + len(hydrographs) // 6)
    return figure


def _draw_peaks(peaks: pd.DataFrame) -> Figure:
    figure, [axes] = create_panels(1, 1, 3)
    groups = peaks.groupby("return_period_years", dropna=False)
    for (years, rows), colour in zip(groups, _list_colours(groups.ngroups), strict=True):
        label = "Peak" if np.isnan(years) else f"{years:g}-year"
        axes.plot(rows["duration_hours"], rows["peak_m3s"], "o-", ms=3, color=colour, label=label)
    axes.set(xscale="log", xlabel="Duration (h)", ylabel="Peak at the outlet (m³/s)", ylim=0)
    axes.xaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside right upper")
    return figure
