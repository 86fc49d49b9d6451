"""A catchment as a tree of cells, and its partition into sub-basins."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from spate.compute import Array, kernel
from spate.terrain.cells import Cells
from spate.terrain.distance import compute_distances
from spate.terrain.drainage import Drainage

_SNAP_RADIUS_CELLS, _SNAP_RADIUS_METRES = 5, 150
_MIN_STREAM_UPSTREAM_CELLS = 100


def snap_to_stream(drainage: Drainage, cell: int) -> tuple[int, float] | None:
    """The nearest cell of the largest stream in the search radius, and its distance in metres."""
    area, width = drainage.area, drainage.area.shape[1]
    row, column = divmod(cell, width)
    min_area = min(_MIN_STREAM_UPSTREAM_CELLS * drainage.spacing.area[row], drainage.max_area)
    base_radius = max(_SNAP_RADIUS_CELLS, round(_SNAP_RADIUS_METRES / drainage.spacing.size))
    for radius in (base_radius, 2 * base_radius, 4 * base_radius):
        top, left = max(row - radius, 0), max(column - radius, 0)
        window = np.nan_to_num(area[top : row + radius + 1, left : column + radius + 1])
        if window.max() >= min_area:
            rows, columns = np.nonzero(window >= window.max() / 4)
            streams = Cells((rows + top) * width + columns + left, width)
            distances = compute_distances(streams, Cells(np.array([cell]), width), drainage.spacing)
            return int(streams.index[distances.argmin()]), float(distances.min())
    return None


@dataclass(frozen=True)
class Catchment:
    """A node for each cell, in topological order from upstream. The last node is the outlet."""

    drainage: Drainage
    cells: Array  # the flat grid index of each node
    downstream: Array  # the node that each node drains to; the outlet drains to itself

    @classmethod
    def delineate_upstream(cls, drainage: Drainage, outlet_cell: int) -> Self:
        flow, outlet_mask = drainage.flow, np.zeros(drainage.area.shape, bool)
        outlet_mask.ravel()[outlet_cell] = True
        cells = flow.order[flow.find_first_downstream(outlet_mask).take(flow.order) == outlet_cell]
        node_by_cell = np.full(outlet_mask.size, cells.size - 1, np.int32)
        node_by_cell[cells] = np.arange(cells.size)
        return cls(drainage, cells, node_by_cell[flow.get_downstream_cells(cells)])

    @property
    def outlet_node(self) -> int:
        return self.cells.size - 1

    @cached_property
    def cell_area(self) -> Array:
        """In km²; 0 where the DEM has no data."""
        rows = self.cells // self.drainage.area.shape[1]
        return self.drainage.spacing.area[rows] * self.drainage.valid_mask.take(self.cells)

    @cached_property
    def upstream_area(self) -> Array:
        return _accumulate_flow(self.cell_area, self.downstream, np.zeros(self.cells.size, bool))

    @cached_property
    def outlet_distance(self) -> Array:
        """In metres, along the flow path."""
        step_lengths = self.drainage.flow.compute_step_lengths(self.cells, self.drainage.spacing)
        return _accumulate_distance(step_lengths, self.downstream)

    def find_nodes(self, cells: Array) -> Array:
        """The node of each cell; -1 for a cell outside the catchment."""
        return pd.Index(self.cells).get_indexer(cells)

    def select_outlets_by_count(self, count: int) -> Array:
        """Outlet nodes of `count` sub-basins: bisect the largest, preferably at a confluence."""
        stream = np.flatnonzero(self.upstream_area >= self.upstream_area[-1] / count / 20)
        downstream = np.searchsorted(stream, self.downstream[stream])
        area = self.upstream_area[stream]
        inflow_area = np.bincount(downstream[:-1], area[:-1], stream.size)
        tributary_area = np.minimum(inflow_area[downstream] - area, area)
        valid_mask = self.cell_area[stream] > 0
        outlet_mask = stream == self.outlet_node
        while outlet_mask.sum() < count:
            local_area = _accumulate_flow(area - inflow_area, downstream, outlet_mask)
            subbasin_area = local_area[_find_next_outlets(outlet_mask, downstream)]
            smaller_area = np.minimum(local_area, subbasin_area - local_area) * valid_mask
            if smaller_area.max() <= 0:
                break
            outlet_mask[np.argmax(smaller_area + np.minimum(tributary_area, smaller_area))] = True
        return stream[outlet_mask]

    def select_outlets_by_area(self, threshold: float) -> Array:
        """Outlet nodes just upstream of each confluence of streams that drain `threshold` km²."""
        stream = np.flatnonzero(self.upstream_area[:-1] >= threshold)
        confluence_mask = np.bincount(self.downstream[stream], minlength=self.cells.size) > 1
        return np.r_[stream[confluence_mask[self.downstream[stream]]], self.outlet_node]

    def split_at(self, outlet_nodes: Array) -> Partition:
        nodes = np.unique(outlet_nodes)
        nodes = nodes[np.lexsort((-self.upstream_area[nodes], self.outlet_distance[nodes]))]
        labels = np.full(self.cells.size, -1)
        labels[nodes] = np.arange(nodes.size)
        return Partition(self, nodes, labels[_find_next_outlets(labels >= 0, self.downstream)])


@dataclass(frozen=True)
class Partition:
    """Sub-basins, labelled from 0 in order of their distance from the catchment's outlet."""

    catchment: Catchment
    outlet_nodes: Array  # by label
    node_labels: Array

    @cached_property
    def downstream_labels(self) -> Array:
        """The sub-basin that each one drains to; -1 for the one at the catchment's outlet."""
        return np.r_[-1, self.node_labels[self.catchment.downstream[self.outlet_nodes[1:]]]]

    def rasterize_labels(self) -> Array:
        """The label of each cell of the grid; -1 outside the catchment."""
        labels = np.full(self.catchment.drainage.area.shape, -1, np.int32)
        labels.ravel()[self.catchment.cells] = self.node_labels
        return labels

    def trace_reach(self, label: int) -> Array:
        """The cells from the outlet of sub-basin `label` to the next outlet downstream."""
        nodes = [self.outlet_nodes[label]]
        while nodes[-1] != self.outlet_nodes[self.downstream_labels[label]]:
            nodes.append(self.catchment.downstream[nodes[-1]])
        return self.catchment.cells[nodes]

    def compute_flow_lengths(self, labels: Array) -> pd.DataFrame:
        """Flow paths start within the grid `labels`, as user polygons may omit upstream cells."""
        distance = self.catchment.outlet_distance
        max_distance = np.zeros(self.outlet_nodes.size)
        inside_mask = labels.take(self.catchment.cells) == self.node_labels
        np.maximum.at(max_distance, self.node_labels[inside_mask], distance[inside_mask])
        outlet_distance = distance[self.outlet_nodes]
        flow_path = np.maximum(max_distance - outlet_distance, self.catchment.drainage.spacing.size)
        return pd.DataFrame(
            {"flow_path_km": flow_path / 1000, "outlet_distance_km": outlet_distance / 1000}
        )


@kernel
def _accumulate_flow(weights: Array, downstream: Array, outlet_mask: Array) -> Array:
    """The sum of `weights` upstream of each node. It restarts below each node of `outlet_mask`."""
    totals = weights.copy()
    for node in range(totals.size - 1):
        if not outlet_mask[node]:
            totals[downstream[node]] += totals[node]
    return totals


@kernel
def _find_next_outlets(outlet_mask: Array, downstream: Array) -> Array:
    outlets = np.arange(outlet_mask.size)
    for node in range(outlet_mask.size - 2, -1, -1):
        if not outlet_mask[node]:
            outlets[node] = outlets[downstream[node]]
    return outlets


@kernel
def _accumulate_distance(step_lengths: Array, downstream: Array) -> Array:
    distance = np.zeros(step_lengths.size)
    for node in range(step_lengths.size - 2, -1, -1):
        distance[node] = step_lengths[node] + distance[downstream[node]]
    return distance
