"""Sites for retention basins, by how much they lower the peak at the outlet."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import optimize

from spate.compute import Array
from spate.elements import Reservoir
from spate.hydrology.network import OUTLET, Flows, Network
from spate.hydrology.routing import route_element
from spate.hydrology.simulation import RoutedFlows

_MIN_WINDOW_STEPS = 2000  # on either side of the largest peak
_MIN_RELEASE = 0.01  # of the site's peak
_RELEASE_FACTORS = np.r_[
    1, 0.98, 0.95, np.linspace(0.9, 0.1, 9)
]  # of the one that just fills a basin
_MIN_GAIN = 1e-4  # of the peak, for a change of plan to count
_START_COUNT, _MAX_PASSES, _MAX_CANDIDATES = 3, 5, 40

type Plan = dict[str, float]  # the release at each site


class _Option(NamedTuple):
    outlet_peak: float
    site: str
    release: float


@dataclass(frozen=True)
class RetentionProblem:
    network: Network
    local_flows: Flows
    volume: float  # m³, of each basin
    release: float | None = None  # m³/s; if None, the best for each site

    @classmethod
    def from_largest_flood(cls, flows: RoutedFlows, volume: float, release: float | None) -> Self:
        model, peak = flows.model, int(flows.outlet.argmax())
        margin = max(_MIN_WINDOW_STEPS, 4 * model.response_steps + model.drain_steps)
        window = slice(max(peak - margin, 0), peak + margin)
        local_flows = {name: flow[window] for name, flow in flows.local_flows.items()}
        return cls(model.network, local_flows, volume, release)

    @cached_property
    def sites(self) -> list[str]:
        """The sub-basins' outlets and other confluences, above the catchment's outlet."""
        network, elements = self.network, self.network.sites
        names = [basin.name for basin in network.subbasins] + network.list_confluences()
        names_by_element = {elements[name]: name for name in reversed(names)}
        names_by_element.pop(network.outlet_name, None)
        return [name for name in names if name in names_by_element.values()] or [OUTLET]

    @cached_property
    def baseline_peak(self) -> float:
        return float(self.compute_outlet_flow({}).max())

    def compute_outlet_flow(self, plan: Plan) -> Array:
        network = self._build_network(plan)
        return network.route_flows(self.local_flows)[network.outlet_name]

    def rank_sites(self, sites: list[str] | None = None) -> pd.DataFrame:
        """Each site on its own, the best first."""
        return self._tabulate_options(
            self._list_options({}, sites) if sites else self._single_options
        )

    def select_sites(self, count: int) -> pd.DataFrame:
        """Up to `count` sites that help together, with the peak after each is added.

        It is a local search: greedy from each of the best single sites, then by exchanges.
        """
        starts = self._single_options[: _START_COUNT if count > 1 else 1]
        plan = min(
            (self._improve_plan({start.site: start.release}, count) for start in starts),
            key=lambda plan: self.compute_outlet_flow(plan).max(),
        )
        options: list[_Option] = []
        while plan:
            built = {option.site: option.release for option in options}
            options.append(
                min(
                    _Option(self.compute_outlet_flow(built | {site: release}).max(), site, release)
                    for site, release in plan.items()
                )
            )
            del plan[options[-1].site]
        return self._tabulate_options(options)

    @cached_property
    def _single_options(self) -> list[_Option]:
        return self._list_options({}, self.sites)

    def _improve_plan(self, plan: Plan, count: int) -> Plan:
        peak = self.compute_outlet_flow(plan).max()
        candidates = [option.site for option in self._single_options[:_MAX_CANDIDATES]]

        def try_extension(others: Plan) -> bool:
            nonlocal plan, peak
            options = self._list_options(others, [s for s in candidates if s not in others])
            if not options or options[0].outlet_peak > peak - _MIN_GAIN * self.baseline_peak:
                return False
            plan, peak = others | {options[0].site: options[0].release}, options[0].outlet_peak
            return True

        for _ in range(_MAX_PASSES if count > 1 else 0):
            while len(plan) < count and try_extension(plan):
                pass
            exchanges = [
                try_extension({other: plan[other] for other in plan if other != site})
                for site in list(plan)
            ]
            if not any(exchanges):
                break
        return plan

    def _list_options(self, plan: Plan, sites: list[str]) -> list[_Option]:
        """For each of `sites`, the best basin to add to `plan`. The best site is first."""
        network = self._build_network(plan)
        outflows = network.route_flows(self.local_flows)

        def evaluate_release(site: str, release: float) -> _Option:
            element, reservoir = self.network.sites[site], self._build_reservoir(site, release)
            outflow = route_element(reservoir, outflows[element], network.step)
            return _Option(
                float(network.reroute_outflow(outflows, element, outflow).max()), site, release
            )

        def find_best_option(site: str) -> _Option:
            releases = self._list_releases(outflows[self.network.sites[site]])
            options = (evaluate_release(site, float(release)) for release in releases)
            return min(options, key=lambda option: option.outlet_peak)

        return sorted(find_best_option(s) for s in sites if self.network.sites[s] in outflows)

    def _list_releases(self, inflow: Array) -> Array:
        """A smaller release than the one that just fills it can suit the outlet's timing better."""
        if self.release:
            return np.array([self.release])

        def compute_overflow(release: float) -> float:
            surplus = np.r_[0, np.cumsum(inflow - release)] * 3600 * self.network.step
            return (surplus - np.minimum.accumulate(surplus)).max() - self.volume

        min_release = max(_MIN_RELEASE * inflow.max(), 1e-6)
        if compute_overflow(min_release) <= 0:
            return np.array([min_release])
        return _RELEASE_FACTORS * optimize.brentq(compute_overflow, min_release, inflow.max())

    def _build_reservoir(self, site: str, release: float) -> Reservoir:
        return Reservoir.from_volume(f"{site} retention basin", self.volume, release)

    def _build_network(self, plan: Plan) -> Network:
        network = self.network
        for site, release in plan.items():
            reservoir = self._build_reservoir(site, release)
            network = network.insert_reservoir(reservoir, self.network.sites[site])
        return network

    def _tabulate_options(self, options: list[_Option]) -> pd.DataFrame:
        peaks, sites, releases = map(np.array, zip(*options, strict=True))
        columns = {
            "order": np.arange(1, sites.size + 1),
            "volume_m3": self.volume,
            "release_m3s": releases,
            "outlet_peak_m3s": peaks,
            "peak_reduction_percent": 100 * (1 - peaks / self.baseline_peak),
        }
        return pd.DataFrame(columns, pd.Index(sites, name="site"))
