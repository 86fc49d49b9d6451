"""Choosing the cells that a model learns from."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from spate.compute import Array

_QUANTILE_COUNT = 10
_SITE_SIZE = 250  # metres


@dataclass(frozen=True)
class Samples:
    x: Array
    y: Array  # 1 for a flood
    xy: Array  # metres

    def __getitem__(self, rows: Array) -> Samples:
        return Samples(self.x[rows], self.y[rows], self.xy[rows])


def sample_cells(
    cells: Array, count: int, rng: np.random.Generator, weights: Array | None = None
) -> Array:
    """At most `count` of the cells, none twice, in order."""
    probabilities = None if weights is None else weights / weights.sum()
    available_count = cells.size if probabilities is None else np.count_nonzero(probabilities)
    return np.sort(rng.choice(cells, min(count, available_count), replace=False, p=probabilities))


def thin_points(xy: Array, distance: float, rng: np.random.Generator) -> Array:
    """Which points to keep so that no two are within `distance`."""
    tree, keep = KDTree(xy), np.ones(len(xy), bool)
    for point in rng.permutation(len(xy)):
        if keep[point]:
            keep[tree.query_ball_point(xy[point], distance)] = False
            keep[point] = True
    return keep


def compute_matching_weights(candidates: Array, floods: Array) -> Array:
    """Weights under which the candidates' values are spread as the floods' are.

    With the distance to roads as the value, background lies as near to roads as the reports do,
    so the model cannot learn where people look in place of where it floods (Phillips et al. 2009).
    """
    edges = np.unique(np.quantile(floods, np.linspace(0, 1, _QUANTILE_COUNT + 1)[1:]))
    band = np.searchsorted(edges, candidates)
    flood_counts = np.bincount(np.searchsorted(edges, floods), minlength=edges.size + 1)
    return flood_counts[band] / np.bincount(band)[band] + 1e-12


def count_sites(xy: Array) -> int:
    """The number of 250 m squares with a point. Adjacent cells are not independent floods."""
    return len(np.unique(xy // _SITE_SIZE, axis=0))


def compute_polygon_weights(areas: Array, perimeters: Array) -> Array:
    """The chance of sampling each cell of each polygon, from their sizes in cells.

    A polygon counts by its length and not its area, so a long flood along a river still gives many
    samples, but a few wide parcels do not outweigh thousands of small ones.
    """
    weights = (perimeters / 2).clip(1) / areas.clip(1)
    return (weights / min(np.median(weights), 1)).clip(max=1)
