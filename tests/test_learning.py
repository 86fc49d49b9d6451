"""Learners, fast scoring and metrics, with scikit-learn as the oracle."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from scipy.special import expit, logit
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.preprocessing import StandardScaler, scale

from helpers import MAPS, needs_real_data
from spate.compute import map_parallel
from spate.learning.blend import fit_blend
from spate.learning.folds import make_random_folds, make_spatial_folds
from spate.learning.learners import fit_extra_trees, fit_forest, fit_logistic, fit_rank_logistic
from spate.learning.metrics import bootstrap_auc_interval, compute_auc, compute_roc_curve
from spate.learning.model import AdditiveModel, ModelBatch, combine_models
from spate.learning.regressors import fit_mlp, fit_regressor, fit_ridge
from spate.learning.sklearn_adapter import (
    convert_averaged_trees,
    convert_boosted_trees,
    get_baseline_prediction,
)
from spate.susceptibility.published import SearchBudget, fit_candidates

pytestmark = pytest.mark.filterwarnings("error::FutureWarning", "error::DeprecationWarning")


def make_samples(row_count=800, noise_count=20, seed=0):
    """Four informative features, followed by `noise_count` uninformative ones."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(row_count, 4 + noise_count)).astype(np.float32)
    return x, (x[:, :4] @ [2, -1.5, 1.2, 1] + rng.logistic(size=row_count) > 0).astype(int)


def convert_forest(forest):
    return AdditiveModel(trees=convert_averaged_trees(forest.estimators_), log_odds=False)


@given(st.integers(0, 999), st.integers(1, 1300), st.sampled_from([0, 6]), st.sampled_from([1, 5]))
def test_forest_scores_equal_scikit_learn(seed, row_count, decimals, leaf_size):
    x, y = make_samples(150, 0, seed)
    x = x.round(decimals)  # duplicate rows make impure leaves
    forest = RandomForestClassifier(7, min_samples_leaf=leaf_size, random_state=seed).fit(x, y)
    thresholds = forest.estimators_[0].tree_.threshold.astype(np.float32)  # sensitive to rounding
    rows = np.r_[make_samples(row_count, 0, seed + 1)[0], x, np.repeat(thresholds[:, None], 4, 1)]
    expected = forest.predict_proba(rows)[:, 1]
    assert_allclose(convert_forest(forest).predict(rows), expected, atol=1e-7)


def test_a_forest_of_500_trees_equals_scikit_learn():
    x, y = make_samples(1281, 2)
    forest = RandomForestClassifier(500, random_state=0).fit(x.round(), y)
    assert_allclose(convert_forest(forest).predict(x), forest.predict_proba(x)[:, 1], atol=1e-6)


def test_trees_with_no_split_score_their_one_leaf():
    x, y = np.zeros((10, 2), np.float32), np.arange(10) % 2
    assert_allclose(fit_extra_trees(x, y, 0, trees=3).model.predict(x), 0.5)


def test_converted_boosting_classifier_equals_scikit_learn():
    x, y = make_samples()
    booster = HistGradientBoostingClassifier(max_iter=50).fit(x, y)
    trees, gains = convert_boosted_trees(booster)
    model = AdditiveModel(get_baseline_prediction(booster), trees=trees)
    assert_allclose(model.predict(x), booster.predict_proba(x)[:, 1], atol=1e-6)
    splits = trees.left >= 0
    assert set(np.bincount(trees.feature[splits], gains[splits]).argsort()[-4:]) == {0, 1, 2, 3}
    assert_array_equal(trees.weight[trees.roots], y.size)


def test_converted_boosting_regressor_equals_scikit_learn():
    x, _ = make_samples()
    booster = HistGradientBoostingRegressor(max_iter=20).fit(x, 100 + x[:, 0] * x[:, 1])
    trees, _ = convert_boosted_trees(booster)
    model = AdditiveModel(get_baseline_prediction(booster), trees=trees, log_odds=False)
    assert_allclose(model.predict(x), booster.predict(x), atol=1e-6)


def test_fitted_forest_agrees_with_random_forest_classifier():
    (x, y), (rows, _) = make_samples(), make_samples(seed=1)
    result = fit_forest(x, y, 0, trees=300)
    forest = RandomForestClassifier(300, random_state=0).fit(x, y)
    assert np.corrcoef(result.model.predict(rows), forest.predict_proba(rows)[:, 1])[0, 1] > 0.98
    assert_allclose(result.importance, forest.feature_importances_, atol=0.015)


def test_logistic_regression_equals_another_solver_at_any_feature_scale():
    x, y = make_samples()
    standardised, shifted = scale(x.astype(float)), x * 100 + 5000
    saga = LogisticRegression(l1_ratio=1, solver="saga", class_weight="balanced", max_iter=999)
    expected = saga.fit(standardised, y).predict_proba(standardised)[:, 1]
    assert_allclose(fit_logistic(shifted, y, 0).model.predict(shifted), expected, atol=0.01)


@pytest.mark.parametrize("penalty", [1, 10])
def test_logistic_regression_minimises_balanced_log_loss_plus_l1_penalty(penalty):
    """At the optimum, |loss gradient| is `penalty` for a used feature, and less otherwise."""
    x, y = make_samples()
    y &= x[:, 0] > 0.5  # imbalanced classes
    result = fit_logistic(x, y, 0, penalty)
    residuals = (result.model.predict(x) - y) * y.size / 2 / np.bincount(y)[y]
    gradient, is_used = np.abs(residuals @ scale(x.astype(float))), result.importance > 0
    assert 0 < is_used.sum() < is_used.size
    assert_allclose(gradient[is_used], penalty, atol=0.1)
    assert (gradient[~is_used] < penalty + 0.1).all()
    assert residuals.sum() == pytest.approx(0, abs=0.1)


def test_concurrent_logistic_fits_are_identical():
    x, y = make_samples()
    importances = map_parallel(lambda _: fit_logistic(x, y, 0).importance, range(16), 4)
    assert len({importance.tobytes() for importance in importances}) == 1


def test_combined_and_batched_models_equal_their_members():
    x, y = make_samples()
    linear, trees = fit_rank_logistic(x, y, 0).model, fit_extra_trees(x, y, 0, trees=20).model
    expected = expit(0.3 * logit(linear.predict(x)) + 5 * trees.predict(x) - 2)
    blend = combine_models([linear, trees], [0.3, 5], -2)
    assert_allclose(blend.predict(x), expected, atol=1e-6)
    models = [trees, linear, blend]
    assert_allclose(
        ModelBatch(models).predict(x), [model.predict(x) for model in models], atol=1e-6
    )


def test_a_model_with_wrong_indices_is_invalid():
    model = fit_extra_trees(*make_samples(), 0, trees=3).model
    assert model.is_valid(24) and not model.is_valid(2)
    assert not replace(model, trees=replace(model.trees, right=model.trees.left)).is_valid(24)


@pytest.mark.parametrize("seed", range(3))
def test_selection_keeps_the_signal_and_drops_most_noise(seed):
    x, y = make_samples(seed=seed)
    xy = np.random.default_rng(seed).uniform(size=(len(y), 2))
    subsets = [
        c.chosen_trial.columns for c in fit_candidates(x, y, seed, SearchBudget(100, 30, 10))
    ]
    for columns in (
        *subsets,
        fit_blend(x, y, xy, np.arange(x.shape[1]), seed, 50).model.used_columns,
    ):
        assert {0, 1, 2, 3} <= set(columns)
        assert len(columns) - 4 < 10


@needs_real_data
def test_logistic_regression_matches_the_published_auc_in_ecuador():
    table = pd.read_csv(MAPS / "landslide-ecuador/lsl.csv")
    x, y = table.iloc[:, 3:].to_numpy(np.float32), table["lslpts"].to_numpy(int)
    aucs = [
        compute_auc(y[test], fit_logistic(x[train], y[train], 0).model.predict(x[test]))
        for train, test in make_random_folds(y, 10, 0)
    ]
    assert np.mean(aucs) == pytest.approx(0.810, abs=0.03)


def test_regressors_predict_in_the_units_of_the_target():
    x = make_samples(noise_count=0)[0] * 100 + 5000
    x[:, 3] = 7  # a constant column has no scale
    y = 3.0 * x[:, 0] - x[:, 1]
    assert_allclose(fit_regressor(fit_ridge, x, y, 0).predict(x), y, rtol=1e-5)
    mlp = fit_mlp(x, y, np.ones(y.size), 0, layers=(8,), decay=0.01, steps=100)
    assert np.abs(mlp.predict(x) - y).mean() < y.std() / 20


def test_non_negative_ridge_equals_scikit_learn():
    x, _ = make_samples()
    y, weights = x[:, 0] - x[:, 1] + x[:, 2], np.random.default_rng(1).uniform(1, 9, len(x))
    scaled = StandardScaler().fit_transform(x.astype(float), sample_weight=weights)
    ridge = Ridge(0.1 * weights.sum(), positive=True, tol=1e-9).fit(scaled, y, weights)
    actual = fit_ridge(x, y, weights, 0, penalty=0.1, positive=True).predict(x)
    assert_allclose(actual, ridge.predict(scaled), atol=1e-4)


@given(st.integers(0, 999))
def test_roc_curve_and_auc_equal_scikit_learn_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    y, scores, weights = np.arange(40) % 2, rng.integers(0, 6, 40) / 5, rng.uniform(size=40)
    expected_curve = roc_curve(y, scores, sample_weight=weights, drop_intermediate=False)[:2]
    assert_allclose(compute_roc_curve(y, scores, weights), expected_curve)
    assert compute_auc(y, scores, weights) == pytest.approx(
        roc_auc_score(y, scores, sample_weight=weights)
    )


def test_duplicates_within_a_block_do_not_narrow_the_interval():
    x, y = make_samples(60)
    arrays = y, x[:, 0], np.arange(60)
    low, high = bootstrap_auc_interval(*arrays, 0)
    assert low < compute_auc(y, x[:, 0]) < high
    duplicated = (np.tile(array, 20) for array in arrays)
    assert bootstrap_auc_interval(*duplicated, 0) == pytest.approx((low, high))


@given(st.integers(0, 999), st.sampled_from([1, 0.05]))
def test_spatial_folds_partition_the_samples_with_a_buffer(seed, flood_extent):
    xy, y = np.random.default_rng(seed).uniform(0, 1e4, (300, 2)), np.arange(300) % 2
    xy[y == 1] *= flood_extent
    folds = make_spatial_folds(xy, y, 5, seed)
    assert sorted(np.concatenate([test for _, test in folds.splits])) == list(range(300))
    for train, test in folds.splits:
        assert KDTree(xy[train]).query(xy[test])[0].min() > folds.block_size / 6
