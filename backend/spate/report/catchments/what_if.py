"""Retention basins and scenarios, against the model as it is."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from spate.compute import Array
from spate.hydrology.network import OUTLET
from spate.hydrology.retention import RetentionProblem
from spate.report.catchments.simulation import format_rounded
from spate.report.drawing import create_panels
from spate.report.page import Block, Picture, Table

_RETENTION_TITLES = {
    "release_m3s": "Release (m³/s)",
    "outlet_peak_m3s": "Peak at the outlet (m³/s)",
    "peak_reduction_percent": "Fall in the peak (%)",
}
_SCENARIO_TITLES = {
    "curve_number": "Curve number",
    "scenario_curve_number": "In the scenario",
    "peak_m3s": "Peak (m³/s)",
    "scenario_peak_m3s": "In the scenario (m³/s)",
    "peak_change_percent": "Change (%)",
}
_MIN_USEFUL_PERCENT = 0.1
_TIED_FRACTION = 0.95  # of the best site's reduction
_FLOOD_FRACTION = 0.03  # of the rise to the peak, above which flow is plotted


def build_retention_headline(
    problem: RetentionProblem, sites: pd.DataFrame, plan: pd.DataFrame, count: int
) -> list[str]:
    reductions, best = sites["peak_reduction_percent"], sites.iloc[0]
    subject = f"A retention basin of {problem.volume:,.0f} m³"
    if best["peak_reduction_percent"] < _MIN_USEFUL_PERCENT:
        return [f"{subject} lowers the outlet's peak by under {_MIN_USEFUL_PERCENT}% at any site."]
    before, after = (format_rounded(q, 4) for q in (problem.baseline_peak, best["outlet_peak_m3s"]))
    sentence = (
        f"{subject} helps most at {best.name}: releasing "
        f"{format_rounded(best['release_m3s'], 3)} m³/s, it lowers the outlet's peak from "
        f"{before} to {after} m³/s, by {best['peak_reduction_percent']:.1f}%."
    )
    if len(tied := reductions.index[reductions > _TIED_FRACTION * reductions.iloc[0]][1:6]):
        sentence += f" It does almost as well at {', '.join(tied)}."
    ending = " No further site helps." * (len(plan) < count)
    if len(plan) == 1:
        return [sentence + ending]
    together = (
        f"With such a basin at each of {', '.join(plan.index)}, the peak falls by "
        f"{plan['peak_reduction_percent'].iloc[-1]:.1f}%."
    )
    return [sentence, together + ending]


def build_retention_blocks(
    problem: RetentionProblem, sites: pd.DataFrame, plan: pd.DataFrame
) -> list[Block]:
    def draw_plan() -> Figure:
        flows = {
            "As it is": problem.compute_outlet_flow({}),
            f"With {', '.join(plan.index)}": problem.compute_outlet_flow(dict(plan["release_m3s"])),
        }
        return _draw_largest_flood(flows, problem.network.step)

    tables = {"Each site on its own": sites}
    if len(plan) > 1:
        tables["The best sites together, each added to those above it"] = plan
    note = (
        "A basin lies on the stream at the outlet of its sub-basin. It passes flow up to its "
        "release, stores the rest, and spills once it is full. Whether a valley has room for it "
        "is not checked, and a release that is tuned to this flood suits other floods less."
    )
    if OUTLET not in sites.index:
        reduction = problem.rank_sites([OUTLET])["peak_reduction_percent"].iloc[0]
        note += f" The outlet itself is not a candidate; a basin there gives {reduction:.1f}%."
    return [
        Picture("The flood at the outlet.", draw_plan, key=True),
        *(
            Table(caption, table[list(_RETENTION_TITLES)].rename(columns=_RETENTION_TITLES), ",.2f")
            for caption, table in tables.items()
        ),
        note,
    ]


def describe_scenario(outlet: pd.Series) -> str:
    before, after = (format_rounded(outlet[name], 4) for name in ("peak_m3s", "scenario_peak_m3s"))
    return (
        f"In the scenario the outlet's peak is {after} m³/s, against {before} m³/s "
        f"({outlet['peak_change_percent']:+.1f}%)."
    )


def build_scenario_blocks(
    table: pd.DataFrame, baseline: pd.Series, scenario: pd.Series
) -> list[Block]:
    flows = pd.DataFrame({"As it is": baseline, "Scenario": scenario})
    step = (flows.index[1] - flows.index[0]) / pd.Timedelta("1h")
    arrays = {label: flow.to_numpy() for label, flow in flows.items()}
    return [
        Picture(
            "The largest flood at the outlet.", lambda: _draw_largest_flood(arrays, step), True
        ),
        Table(
            "The peak of all the flow that passes each sub-basin's outlet",
            table[list(_SCENARIO_TITLES)].rename(columns=_SCENARIO_TITLES),
            "z,.1f",
        ),
    ]


def _draw_largest_flood(flows: Mapping[str, Array], step: float) -> Figure:
    envelope = np.nan_to_num(list(flows.values())).max(axis=0)
    peak, base = int(envelope.argmax()), np.quantile(envelope, 0.25)
    low_steps = np.flatnonzero(envelope <= base + _FLOOD_FRACTION * (envelope[peak] - base))
    start = max(int(low_steps[low_steps < peak].max(initial=0)) - 2, 0)
    stop = min(int(low_steps[low_steps > peak].min(initial=envelope.size)) + 3, envelope.size)
    figure, [axes] = create_panels(1, 1, 2.8)
    for label, flow in flows.items():
        axes.plot((np.arange(start, stop) - peak) * step, flow[start:stop], label=label)
    axes.set(xlabel="Hours from the peak", ylabel="Outlet (m³/s)", ylim=0)
    axes.legend()
    return figure
