"""Local terrain derivatives, against analytic surfaces."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from helpers import compute_factor, simulate_hills

SOUTH, EAST = np.mgrid[-10:11, -10:11] * np.array([20.0, 30.0])[:, None, None]
X, Y = EAST, -SOUTH
INTERIOR = np.s_[1:-1, 1:-1]


def compute_anisotropic_factor(name, heights):
    return compute_factor(name, heights, dx=30, dy=20)


@pytest.mark.parametrize(
    ("east", "north", "aspect"), [(0.1, 0, 270), (0, -0.2, 0), (-0.3, 0.3, 135)]
)
def test_a_plane_is_exact_to_its_edges_and_around_voids(east, north, aspect):
    heights = east * X + north * Y
    heights[5:8, 5:9] = np.nan
    valid = ~np.isnan(heights)
    assert_allclose(
        compute_anisotropic_factor("slope", heights)[valid],
        np.degrees(np.arctan(np.hypot(east, north))),
        atol=1e-3,
    )
    assert_allclose(compute_anisotropic_factor("aspect", heights)[valid], aspect, atol=1e-2)
    assert_allclose(compute_anisotropic_factor("curvature", heights)[valid], 0, atol=1e-6)


def test_a_level_surface_has_no_aspect():
    assert (compute_anisotropic_factor("aspect", X * 0) == -1).all()


def test_curvatures_of_a_quadratic_surface():
    a, b, c = 2e-4, -1e-4, 3e-4
    heights = a * X**2 + b * Y**2 + c * X * Y + 0.5 * X
    p, q = 2 * a * X + c * Y + 0.5, 2 * b * Y + c * X
    profile = -2 * (a * p**2 + c * p * q + b * q**2) / (p**2 + q**2)
    plan = -2 * (a * q**2 - c * p * q + b * p**2) / (p**2 + q**2)
    assert_allclose(
        compute_anisotropic_factor("profile_curvature", heights)[INTERIOR],
        profile[INTERIOR],
        atol=2e-7,
    )
    assert_allclose(
        compute_anisotropic_factor("plan_curvature", heights)[INTERIOR], plan[INTERIOR], atol=2e-7
    )
    assert_allclose(
        compute_anisotropic_factor("curvature", heights)[INTERIOR], -2 * (a + b), atol=2e-7
    )


def test_ruggedness_is_the_root_of_summed_squares():
    assert compute_anisotropic_factor("tri", [[1, 2, 3], [4, 5, 6], [7, 8, 9]])[
        1, 1
    ] == pytest.approx(60**0.5)


def test_convergence_is_positive_in_a_depression():
    depression = (X**2 + Y**2) / 1000
    assert compute_anisotropic_factor("convergence", depression)[10, 10] == pytest.approx(
        100, abs=0.1
    )
    assert compute_anisotropic_factor("convergence", -depression)[10, 10] == pytest.approx(
        -100, abs=0.1
    )
    assert_allclose(compute_anisotropic_factor("convergence", X + Y / 3)[INTERIOR], 0, atol=0.01)


@pytest.mark.parametrize("name", ["slope", "aspect", "tri", "convergence", "twi", "hand"])
def test_factors_are_invariant_to_an_elevation_offset(name):
    heights = simulate_hills().round()
    assert_allclose(
        compute_anisotropic_factor(name, heights + 1000),
        compute_anisotropic_factor(name, heights),
        atol=1e-4,
    )
