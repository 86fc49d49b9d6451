"""The contribution of each sub-basin to the flood peaks at the outlet."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import signal

from spate.compute import Array, map_parallel
from spate.hydrology.simulation import RoutedFlows

_MAX_PEAKS = 10
_MIN_RELATIVE_PEAK = 0.05  # of the largest


@dataclass(frozen=True)
class Contribution:
    # By sub-basin, the largest share first: `area_km2`, `peak_share`, `peak_share_per_km2`,
    # `peak_fall_percent` and `contribution_group`.
    table: pd.DataFrame
    peak_shares: pd.DataFrame  # by the time of each peak; a column for each sub-basin
    peaks: pd.Series  # m³/s


def compute_contribution(flows: RoutedFlows) -> Contribution:
    """Each sub-basin's share of the largest peaks, and how far they fall without its runoff.

    The shares of a peak sum to one. The falls sum to less, since a peak can move.
    """
    network, separation = flows.model.network, flows.model.response_steps
    outlet = np.r_[0, np.nan_to_num(flows.outlet)]
    peaks = _find_largest_peaks(outlet, separation)
    known_mask, radius = np.r_[False, ~flows.gap_mask], separation // 2

    def compute_part_and_fall(name: str) -> tuple[Array, float]:
        local_flow = flows.local_flows[name]
        part = network.trace_component(flows.outflows, name, local_flow)[peaks]
        remainder = known_mask * network.reroute_outflow(
            flows.outflows, name, flows.outflows[name] - local_flow
        )
        lowered = [remainder[max(peak - radius, 0) : peak + radius + 1].max() for peak in peaks]
        return part, 100 * (1 - sum(lowered) / outlet[peaks].sum()) if peaks.size else 0

    areas = pd.Series({basin.name: basin.area for basin in network.subbasins})
    parts, falls = zip(*map_parallel(compute_part_and_fall, areas.index), strict=True)
    peak_parts = pd.DataFrame(np.array(parts).T, flows.times[peaks - 1], areas.index)
    shares = (peak_parts.sum() / peak_parts.sum(axis=None)).fillna(0)
    table = pd.DataFrame(
        {
            "area_km2": areas,
            "peak_share": shares,
            "peak_share_per_km2": shares / areas,
            "peak_fall_percent": falls,
        }
    ).sort_values("peak_share", ascending=False, kind="stable")
    return Contribution(
        table.assign(contribution_group=_assign_groups(table["peak_share"])).rename_axis("name"),
        peak_parts.div(peak_parts.sum(axis=1), axis=0),
        pd.Series(outlet[peaks], peak_parts.index),
    )


def _find_largest_peaks(flow: Array, separation: int) -> Array:
    height = _MIN_RELATIVE_PEAK * flow.max()
    peaks = signal.find_peaks(np.r_[flow, 0], height, distance=separation + 1)[0]
    return np.sort(peaks[np.argsort(-flow[peaks])[:_MAX_PEAKS]])


def _assign_groups(sorted_shares: pd.Series) -> Array:
    """The fewest that make half of the peaks are dominant, and those up to 80% are moderate."""
    preceding = (sorted_shares.cumsum() - sorted_shares).mask(sorted_shares <= 0, 1)
    return np.select([preceding < 0.5, preceding < 0.8], ["dominant", "moderate"], "minor")
