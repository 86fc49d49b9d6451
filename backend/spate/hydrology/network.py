"""The tree of elements that carries the sub-basins' flows to one outlet."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

from spate.compute import Array
from spate.elements import Element, Reservoir, Subbasin
from spate.hydrology.routing import route_component, route_element

type Flows = dict[str, Array]  # in m³/s, by the name of an element

OUTLET = "outlet"


@dataclass(frozen=True)
class Network:
    elements: Sequence[Element]
    step: float  # hours

    @cached_property
    def subbasins(self) -> list[Subbasin]:
        return [element for element in self.elements if isinstance(element, Subbasin)]

    @property
    def outlet_name(self) -> str:
        return self._topological_order[-1].name

    @cached_property
    def sites(self) -> dict[str, str]:
        """For each name by which a user can refer to a point on the stream, the element there.

        A sub-basin's name means its outlet: the junction below it, unless another sub-basin shares
        that junction.
        """
        sites = {element.name: element.name for element in self.elements}
        for basin in self.subbasins:
            below = self._elements_by_name[basin.downstream or basin.name]
            subbasin_count = sum(isinstance(e, Subbasin) for e in self._upstream[below.name])
            if type(below) is Element and subbasin_count == 1:
                sites[basin.name] = below.name
        return sites | {OUTLET: self.outlet_name}

    @cached_property
    def upstream_areas(self) -> dict[str, float]:
        areas: dict[str, float] = {}
        for element in self._topological_order:
            local_area = element.area if isinstance(element, Subbasin) else 0
            areas[element.name] = local_area + sum(
                areas[upstream.name] for upstream in self._upstream[element.name]
            )
        return areas

    def list_confluences(self) -> list[str]:
        return [e.name for e in self.elements if len(self._upstream[e.name]) > 1]

    def compute_longest_path(self, get_duration: Callable[[Element], float]) -> float:
        """The largest sum of `get_duration` over the elements from a source to the outlet."""
        totals: dict[str, float] = {}
        for element in self._topological_order:
            above = (totals[upstream.name] for upstream in self._upstream[element.name])
            totals[element.name] = get_duration(element) + max(above, default=0)
        return totals[self.outlet_name]

    def route_flows(self, local_flows: Mapping[str, Array]) -> Flows:
        """The outflow of every element that receives water."""
        outflows: Flows = {}
        for element in self._topological_order:
            inflows = self._list_inflows(element, outflows)
            if element.name in local_flows:
                inflows.append(local_flows[element.name])
            if inflows:
                inflow = sum(inflows[1:], inflows[0])
                outflows[element.name] = route_element(element, inflow, self.step)
        return outflows

    def reroute_outflow(self, outflows: Flows, name: str, new_outflow: Array) -> Array:
        """The flow at the outlet, if the element `name` had `new_outflow` in `outflows`."""
        flow = new_outflow
        for upstream, element in self._walk_downstream(name):
            inflow = flow + (sum(self._list_inflows(element, outflows)) - outflows[upstream.name])
            flow = route_element(element, inflow, self.step)
        return flow

    def trace_component(self, outflows: Flows, name: str, component: Array) -> Array:
        """The part of the flow at the outlet that left the element `name` as `component`."""
        for _, element in self._walk_downstream(name):
            if type(element) is not Element:
                first, *others = self._list_inflows(element, outflows)
                component = route_component(element, component, sum(others, first), self.step)
        return component

    def insert_reservoir(self, reservoir: Reservoir, name: str) -> Network:
        """A copy with `reservoir` directly below the element `name`."""
        above = self._elements_by_name[name]
        elements = [
            element.update(downstream=reservoir.name) if element is above else element
            for element in self.elements
        ]
        inserted = reservoir.update(downstream=above.downstream, position=above.position)
        return Network([*elements, inserted], self.step)

    def _list_inflows(self, element: Element, outflows: Flows) -> list[Array]:
        return [outflows[e.name] for e in self._upstream[element.name] if e.name in outflows]

    def _walk_downstream(self, name: str) -> Iterator[tuple[Element, Element]]:
        """Each link from the element `name` to the outlet."""
        element = self._elements_by_name[name]
        while element.downstream:
            upstream, element = element, self._elements_by_name[element.downstream]
            yield upstream, element

    @cached_property
    def _elements_by_name(self) -> dict[str, Element]:
        return {element.name: element for element in self.elements}

    @cached_property
    def _upstream(self) -> dict[str | None, list[Element]]:
        upstream = defaultdict(list)
        for element in self.elements:
            upstream[element.downstream].append(element)
        return upstream

    @cached_property
    def _topological_order(self) -> list[Element]:
        """From upstream to the outlet."""
        graph = {name: [e.name for e in self._upstream[name]] for name in self._elements_by_name}
        return [self._elements_by_name[name] for name in TopologicalSorter(graph).static_order()]
