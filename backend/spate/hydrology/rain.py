"""The limit of plausible rain, and areal rain by Thiessen weights."""

import numpy as np
import pandas as pd
import shapely

from spate.compute import Array

_SAMPLE_POINT_COUNT = 20_000  # in the catchment's bounding box


def compute_record_depth(hours: float) -> float:
    """The envelope of the world records, in mm."""
    return 350 * hours**0.52


def compute_areal_rain(
    rain: pd.DataFrame, gauge_xy: Array, outlines: pd.Series, per_subbasin: bool
) -> pd.DataFrame:
    """A column for each polygon of `outlines`: its mean, or else that of the whole catchment.

    `gauge_xy` has a row for each column of `rain`, in the projected CRS of `outlines`.
    """
    west, south, east, north = shapely.total_bounds(outlines.to_numpy())
    spacing = np.sqrt((east - west) * (north - south) / _SAMPLE_POINT_COUNT)
    lattice = np.mgrid[west + spacing / 2 : east : spacing, south + spacing / 2 : north : spacing]
    xy = lattice.reshape(2, -1).T
    samples = {name: xy[shapely.contains_xy(outline, xy)] for name, outline in outlines.items()}
    depths = rain.to_numpy()
    if not per_subbasin:
        mean = compute_thiessen_mean(depths, gauge_xy, np.concatenate(list(samples.values())))
        return pd.DataFrame(dict.fromkeys(samples, mean), rain.index)
    means = {
        name: compute_thiessen_mean(
            depths,
            gauge_xy,
            sample_xy if sample_xy.size else shapely.get_coordinates(outlines[name].centroid),
        )
        for name, sample_xy in samples.items()
    }
    return pd.DataFrame(means, rain.index)


def compute_thiessen_mean(depths: Array, gauge_xy: Array, sample_xy: Array) -> Array:
    """At each step, the mean over `sample_xy` of the nearest gauge whose depth is not NaN."""
    distances = np.linalg.norm(sample_xy[:, None] - gauge_xy, axis=2)
    gauge_orders, sample_counts = np.unique(
        np.argsort(distances, axis=1, kind="stable"), axis=0, return_counts=True
    )
    valid_mask, gauge_count = ~np.isnan(depths), len(gauge_xy)
    mean = np.full(len(depths), np.nan)
    for steps in pd.DataFrame(valid_mask).groupby(list(range(gauge_count))).indices.values():
        if (active_mask := valid_mask[steps[0]]).any():
            first_active = active_mask[gauge_orders].argmax(axis=1)
            nearest = gauge_orders[np.arange(len(gauge_orders)), first_active]
            weights = np.bincount(nearest, sample_counts, gauge_count)
            mean[steps] = np.nan_to_num(depths[steps]) @ weights / sample_counts.sum()
    return mean
