import mapclassify
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit

from spate.learning.folds import make_random_folds
from spate.learning.metrics import compute_auc
from spate.learning.model import AdditiveModel, PiecewiseLinearTerms
from spate.susceptibility.applicability import Applicability
from spate.susceptibility.capture import FloodRanks
from spate.susceptibility.classes import (
    classify,
    compute_class_shares,
    compute_natural_breaks,
    compute_quantile_breaks,
)
from spate.susceptibility.fallback import FallbackParameters, TerrainFallback
from spate.susceptibility.intervals import (
    compute_auc_score_interval,
    compute_share_interval,
    estimate_effective_count,
)
from spate.susceptibility.sampling import compute_matching_weights, sample_cells, thin_points
from spate.susceptibility.validation import make_event_split

SCORES = np.random.default_rng(0).beta(0.5, 2, 600).round(2)


def test_quantile_classes_have_equal_areas():
    scores, area = np.linspace(0, 1, 1000), np.linspace(1, 3, 1000)
    assert_allclose(
        compute_class_shares(scores, compute_quantile_breaks(scores, area), area), 0.2, atol=0.002
    )


def test_a_large_tie_takes_one_class_and_the_others_share_the_rest():
    scores = np.r_[np.zeros(600), np.linspace(0.01, 1, 400)]
    assert_allclose(
        compute_class_shares(scores, compute_quantile_breaks(scores, np.ones(1000))),
        [0.6, 0.1, 0.1, 0.1, 0.1],
    )


@given(st.lists(st.sampled_from([0, 0, 0, 0.1, 0.2, 0.3, 0.7, 1, 1]), min_size=1, max_size=40))
def test_no_class_is_empty_while_there_are_scores_to_fill_it(values):
    scores = np.array(values, float)
    for method in (compute_quantile_breaks, compute_natural_breaks):
        classes = classify(scores, method(scores, np.ones(scores.size)))
        assert len(set(classes)) == min(5, len(set(values)))


def test_natural_breaks_equal_mapclassify():
    ours = compute_natural_breaks(SCORES, np.ones(SCORES.size))
    assert_allclose(ours, mapclassify.FisherJenks(SCORES, 5).bins[:4], atol=1e-6)


def test_applicability_equals_the_plain_definition():
    rng = np.random.default_rng(0)
    x, new = (rng.normal(0, spread, (300, 3)).astype(np.float32) * [1, 50, 2] for spread in (1, 2))
    weights, splits = np.array([0.5, 0.3, 0.2]), make_random_folds(np.arange(300) % 2, 5, 0)
    z, far = x / x.std(axis=0) * weights, new / x.std(axis=0) * weights
    distances = np.concatenate([cdist(z[test], z[train]).min(axis=1) for train, test in splits])
    low, high = np.quantile(distances, [0.25, 0.75])
    expected = cdist(far, z).min(axis=1) <= high + 1.5 * (high - low)
    assert 0.2 < expected.mean() < 0.8
    assert_array_equal(Applicability.fit(x, weights, splits).contains(new), expected)


def test_thinning_leaves_no_close_pair_and_no_gap():
    xy = np.random.default_rng(0).uniform(0, 1000, (500, 2))
    kept = xy[thin_points(xy, 80, np.random.default_rng(0))]
    assert pdist(kept).min() > 80 >= cdist(xy, kept).min(axis=1).max()


def test_matched_background_is_as_near_to_roads_as_the_floods():
    rng = np.random.default_rng(0)
    candidates, floods = rng.uniform(0, 5000, 50_000), rng.exponential(300, 500)
    background = sample_cells(candidates, 1000, rng, compute_matching_weights(candidates, floods))
    assert np.median(background) == pytest.approx(np.median(floods), rel=0.2)


def test_the_last_events_are_held_out_whole():
    y, events = np.repeat([1, 0], 100), np.repeat(np.arange(10.0), 10)
    train, test = make_event_split(y, events, 0)
    assert (set(events[train[train < 100]]), set(events[test[test < 100]])) == (
        set(range(7)),
        {7, 8, 9},
    )
    assert make_event_split(y, events * 0, 0) is None


@pytest.mark.parametrize(("successes", "count"), [(0, 15), (3, 15), (80, 100), (15, 15)])
def test_the_share_interval_is_wilsons(successes, count):
    expected = stats.binomtest(successes, count).proportion_ci(method="wilson")
    assert_allclose(compute_share_interval(successes / count, count), expected, atol=1e-9)


def test_the_auc_interval_covers_with_fifteen_floods():
    rng, separation = np.random.default_rng(0), 2.3
    truth, y = stats.norm.cdf(separation / np.sqrt(2)), np.repeat([1, 0], [15, 500])
    aucs = (compute_auc(y, rng.normal(separation * y)) for _ in range(300))
    intervals = np.array([compute_auc_score_interval(auc, 15, 500) for auc in aucs])
    assert np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])) >= 0.95
    assert np.median(np.ptp(intervals, axis=1)) < 0.2


def test_copies_of_an_observation_count_as_one():
    values, blocks = np.random.default_rng(0).normal(size=100), np.arange(100)
    for copies in (1, 20):
        count = estimate_effective_count(values.repeat(copies), blocks.repeat(copies), 10_000)
        assert count == pytest.approx(100, rel=0.05)


def test_few_floods_widen_the_upper_classes_and_many_set_them():
    def estimate_top_shares(count):
        xy = np.c_[1000.0 * np.arange(count), np.zeros(count)]
        ranks = FloodRanks((np.arange(count) + 0.5) / count / 10, np.zeros(count), xy)
        return ranks.estimate_area_shares(np.array([0.5, 0.8, 0.95, 0.99]))[::-1].cumsum()[:4]

    assert_allclose(estimate_top_shares(10_000), [0.05, 0.08, 0.095, 0.099], rtol=0.25)
    assert estimate_top_shares(15)[3] > 0.5


@given(st.floats(-12, 12), st.floats(-12, 12), st.floats(0, 2))
def test_the_fallback_keeps_its_guarantees(fitted_log_odds, terrain_log_odds, evidence):
    terrain_breaks, breaks = np.array([0.12, 0.25, 0.5, 0.8]), np.array([0.02, 0.1, 0.7, 0.95])
    parameters = FallbackParameters(tuple(terrain_breaks), tuple(breaks), 0.02, 0.6, 0.3)
    terrain = AdditiveModel(0, PiecewiseLinearTerms.from_slopes(np.array([0]), np.ones(1)))
    x = np.array([[terrain_log_odds, level] for level in (0, 1, evidence, 2)], np.float32)
    fitted = np.full(4, expit(fitted_log_odds))
    scores = TerrainFallback(terrain, 1, parameters).adjust_scores(fitted, x)
    remote, near, _, _ = classify(scores, breaks)
    terrain_class = classify(terrain.predict(x), terrain_breaks)[0]
    assert scores[3] == pytest.approx(fitted[0]) and 0 < scores[2] < 1
    assert remote >= terrain_class and (near >= 3 or terrain_class < 4)
    assert min(remote, near) > 1 or max(terrain_class, classify(fitted, breaks)[0]) == 1
