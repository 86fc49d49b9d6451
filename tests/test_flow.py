"""Flow routing and the factors derived from it, with pyflwdir and SciPy as oracles."""

import numpy as np
import pyflwdir
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from helpers import MAPS, compute_factor, make_spacing, needs_real_data, read_raster, simulate_hills
from spate.terrain.cells import Cells
from spate.terrain.depressions import fill_depressions
from spate.terrain.distance import compute_distances, find_nearest_cells
from spate.terrain.drainage import Channels
from spate.terrain.flow import OUTLET, route_flow
from spate.terrain.neighbourhood import Neighbourhood

SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=14)
RANDOM_DEMS = arrays(
    np.float32, SHAPES, elements=st.sampled_from([0, 1, 1, 2, 3, 5, np.nan]), fill=st.nothing()
)
VALLEY = np.abs(np.arange(-10, 11)) * 5.0 + np.arange(40, 0, -1)[:, None]


@given(RANDOM_DEMS)
def test_every_cell_drains_and_area_is_conserved(heights):
    flow, valid = route_flow(heights, make_spacing(len(heights))), ~np.isnan(heights)
    assert set(np.flatnonzero(valid)) <= set(flow.order)
    assert flow.accumulate(valid * 1.0)[flow.direction == OUTLET].sum() == valid.sum()


@given(RANDOM_DEMS)
def test_fill_equals_morphological_reconstruction(heights):
    surface = np.pad(
        np.nan_to_num(heights, nan=-np.inf, neginf=-np.inf), 1, constant_values=-np.inf
    )
    surface[1:-1, 1:-1][np.isnan(heights)] = -np.inf
    level = np.where(np.isinf(surface), surface, np.inf)
    for _ in range(surface.size):
        level = np.maximum(surface, ndimage.minimum_filter(level, 3))
    assert_array_equal(fill_depressions(surface), level)


def test_fill_equals_pyflwdir():
    heights = simulate_hills((400, 400))
    actual = fill_depressions(np.pad(heights, 1, constant_values=-np.inf))[1:-1, 1:-1]
    assert_allclose(actual, pyflwdir.dem.fill_depressions(heights)[0], atol=1e-4)


def test_upstream_area_equals_pyflwdir_on_the_same_directions():
    heights = simulate_hills((400, 400)).round()
    codes = np.array([1, 2, 4, 8, 16, 32, 64, 128, 0], np.uint8)
    expected = pyflwdir.from_array(
        codes[route_flow(heights, make_spacing(400)).direction], "d8"
    ).upstream_area()
    assert_allclose(compute_factor("upstream_area", heights), expected * 0.0009, rtol=1e-6)


@needs_real_data
def test_a_real_catchment_has_the_area_of_pyflwdirs_own_routing():
    heights = read_raster(MAPS / "golestan-factors/Elevation.tif")
    expected = pyflwdir.from_dem(np.nan_to_num(heights, nan=-9999)).upstream_area() * 0.01
    actual = compute_factor("upstream_area", heights, 100, 100)
    assert np.nanmax(actual) == pytest.approx(expected.max(), rel=0.005)
    assert (actual > 1).sum() == pytest.approx((expected > 1).sum(), rel=0.05)


def test_steepest_descent_uses_ground_distances():
    heights = np.array([[9, 9, 9], [9, 5, 3], [9, 4, 9]], np.float32)
    assert route_flow(heights, make_spacing(3, dx=10, dy=10)).direction[1, 1] == 0  # east
    assert route_flow(heights, make_spacing(3, dx=30, dy=10)).direction[1, 1] == 2  # south


def test_flow_crosses_a_void_and_follows_its_valley_behind_a_dam():
    heights = VALLEY.copy()
    heights[10:12, 8:13] = np.nan
    heights[30, 5:16] = heights[30, 5:16].clip(24)
    area = compute_factor("upstream_area", heights) / 0.0009
    assert area[-1, 10] == pytest.approx(heights.size - 10)
    assert (area[15:29].argmax(axis=1) == 10).all()


def test_hand_distance_and_wetness_in_a_valley():
    rivers = np.broadcast_to(np.arange(21) == 10, VALLEY.shape).copy()
    options = {"rivers": Channels(rivers, np.flatnonzero(rivers), np.full(40, 30.0))}
    channel_offset = np.abs(np.arange(-10, 11))
    assert_allclose(compute_factor("hand", VALLEY, **options)[20], 5 * channel_offset)
    assert_allclose(compute_factor("river_distance", VALLEY, **options)[20], 30 * channel_offset)
    slope_tangent, specific_area = np.hypot(5, 1) / 30, 4 * 30
    assert compute_factor("twi", VALLEY)[20, 3] == pytest.approx(
        np.log(specific_area / slope_tangent)
    )
    assert compute_factor("spi", VALLEY)[20, 3] == pytest.approx(specific_area * slope_tangent)
    assert compute_factor("upstream_relief", VALLEY)[20, 3] == pytest.approx(7.5)


def test_stream_density_of_evenly_spaced_rivers():
    rivers = np.broadcast_to(np.arange(200) % 10 == 5, (200, 200)).copy()
    channels = Channels(rivers, np.flatnonzero(rivers), np.full(rivers.sum(), 30.0))
    assert_allclose(
        compute_factor("stream_density", simulate_hills((200, 200)), rivers=channels)[:, 60:140],
        1 / 0.3,
        rtol=0.02,
    )


@given(arrays(bool, SHAPES).filter(np.any), st.floats(5, 50))
def test_distances_equal_scipy(mask, dx):
    cell_spacing, width = make_spacing(len(mask), dx, 20), mask.shape[1]
    actual = compute_distances(
        Cells(np.arange(mask.size), width),
        Cells(find_nearest_cells(mask, cell_spacing).ravel(), width),
        cell_spacing,
    )
    assert_allclose(actual, ndimage.distance_transform_edt(~mask, (20, dx)).ravel(), rtol=1e-5)


@pytest.mark.parametrize(("scale", "tolerance"), [(60, 0.001), (300, 2.5)])
def test_neighbourhood_mean_is_a_gaussian_filter(scale, tolerance):
    heights = simulate_hills()
    neighbourhood = Neighbourhood(scale, heights > 0, make_spacing(100), np.asarray)
    actual = neighbourhood.compute_mean(heights)(Cells(np.arange(heights.size), 120)).reshape(
        heights.shape
    )
    total, weight = (
        ndimage.gaussian_filter(a, scale / 30, mode="constant", truncate=3)
        for a in (heights, np.ones(heights.shape))
    )
    assert_allclose(actual[5:-5, 5:-5], (total / weight)[5:-5, 5:-5], atol=tolerance)


def test_height_above_the_focal_minimum_on_a_ramp():
    ramp = np.tile(np.arange(60.0), (60, 1))
    assert_allclose(compute_factor("above_lowest_100m", ramp, 50, 50)[20:40, 20:40], 4, atol=1e-3)
