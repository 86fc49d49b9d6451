"""Importance measures, against analytic values and SALib."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from SALib.analyze import delta as salib_delta
from scipy import stats
from scipy.special import logit

from helpers import ISHIGAMI_FIRST, ISHIGAMI_TOTAL, compute_ishigami, simulate_rain
from spate.importance.ale import compute_ale, compute_ale_importance
from spate.importance.collinearity import compute_vif
from spate.importance.contributions import ContributionExplainer
from spate.importance.dependence import compute_beta_ks, compute_correlation_ratio, compute_delta
from spate.importance.permutation import compute_permutation_importance
from spate.importance.replacement import (
    compute_conditional_importance,
    compute_error_increase,
    compute_total_index,
)
from spate.importance.shapley import compute_shapley_importance, estimate_shap_values
from spate.learning.blend import fit_blend
from spate.learning.learners import fit_forest

X = np.random.default_rng(0).normal(size=(4000, 3)).astype(np.float32)
Y = (X[:, 0] * X[:, 1] + X[:, 2] > 0).astype(int)


def predict_linear(x):
    return 2 * x[:, 0] + x[:, 1]


def test_permutation_importance_of_a_linear_model_is_twice_its_variance():
    groups = {"none": np.array([2]), "first": np.array([0]), "both": np.array([0, 1])}
    table = compute_permutation_importance(
        predict_linear, X, predict_linear(X), groups, lambda a, b: np.mean((a - b) ** 2), 0
    )
    assert table["importance"].to_dict() == pytest.approx(
        {"both": 10, "first": 8, "none": 0}, rel=0.05
    )
    assert list(table.index) == ["both", "first", "none"]


def test_ale_is_unaffected_by_a_correlated_column():
    x = np.c_[X[:, 0], X[:, 0] + X[:, 1] / 10]
    curve = compute_ale(lambda x: x[:, 0] ** 2 + 5 * x[:, 1], x, 0)
    assert_allclose(np.diff(curve.effect), np.diff(curve.values**2), atol=1e-4)


def test_ale_of_a_column_that_is_mostly_zero():
    curve = compute_ale(predict_linear, X * (X > 1), 0)
    assert_allclose(np.diff(curve.effect), 2 * np.diff(curve.values), atol=1e-5)


def test_contributions_add_up_to_the_log_odds():
    model = fit_blend(X[:500], Y[:500], X[:500, :2], np.arange(X.shape[1]), 0, 30).model
    contributions, rows = ContributionExplainer(model, X[:500]), X[-40:]
    for values in (
        contributions.compute_shap(rows),
        contributions.compute_path_contributions(rows),
    ):
        assert_allclose(
            values.sum(axis=1) + contributions.baseline, logit(model.predict(rows)), atol=1e-5
        )


def test_exact_contributions_are_shapley_values():
    model, row = fit_forest(X[:60], Y[:60], 0, trees=1).model, X[-1]
    trees = model.trees

    def compute_expected_value(coalition, node=0):
        if trees.left[node] < 0:
            return trees.value[node]
        children = trees.left[node], trees.right[node]
        if trees.feature[node] in coalition:
            return compute_expected_value(
                coalition, children[int(row[trees.feature[node]] > trees.threshold[node])]
            )
        return (
            sum(
                trees.weight[child] * compute_expected_value(coalition, child) for child in children
            )
            / trees.weight[node]
        )

    expected = np.zeros(3)
    for order in permutations(range(3)):
        for k, feature in enumerate(order):
            expected[feature] += (
                compute_expected_value(order[: k + 1]) - compute_expected_value(order[:k])
            ) / 6
    assert_allclose(ContributionExplainer(model, X).compute_shap(row[None])[0], expected, atol=1e-6)


def test_variance_inflation():
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 0] + X[:, 1], "c": X[:, 2]})
    assert_allclose(compute_vif(table), [2, 2, 1], rtol=0.05)


ISHIGAMI_INPUTS = np.random.default_rng(1).uniform(-np.pi, np.pi, (10_000, 3))


def test_first_order_and_total_indices_of_the_ishigami_function():
    y = compute_ishigami(ISHIGAMI_INPUTS)
    for table, exact in (
        (compute_correlation_ratio(ISHIGAMI_INPUTS, y, 0), ISHIGAMI_FIRST),
        (compute_total_index(compute_ishigami, ISHIGAMI_INPUTS, y, 0), ISHIGAMI_TOTAL),
    ):
        assert_allclose(table["importance"], exact, atol=0.02)
        assert (table["low"] - 0.005 < exact).all() and (table["high"] + 0.005 > exact).all()


def test_delta_is_near_salibs():
    problem = {"num_vars": 3, "names": list("abc"), "bounds": [[-np.pi, np.pi]] * 3}
    expected = salib_delta.analyze(
        problem, ISHIGAMI_INPUTS, compute_ishigami(ISHIGAMI_INPUTS), num_resamples=2, seed=1
    )
    assert_allclose(
        compute_delta(ISHIGAMI_INPUTS, compute_ishigami(ISHIGAMI_INPUTS), 0)["importance"],
        expected["delta_raw"],
        atol=0.05,
    )


def test_delta_and_beta_of_a_known_shift():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 2, 40_000)
    y, exact = group + rng.normal(size=group.size), stats.norm.cdf(0.5) - 0.5
    for measure in (compute_delta, compute_beta_ks):
        assert measure(group[:, None], y, 0)["importance"][0] == pytest.approx(exact, abs=0.01)


def test_an_independent_intermittent_series_scores_zero():
    x, y = simulate_rain(9000, 1)[:, None], simulate_rain(9000, 2)
    assert all(
        measure(x, y, 0)["importance"][0] < 0.02
        for measure in (compute_correlation_ratio, compute_delta, compute_beta_ks)
    )


def test_ale_importance_of_a_linear_model():
    assert_allclose(
        compute_ale_importance(predict_linear, X, 0)["importance"],
        X.std(axis=0) * [2, 1, 0],
        atol=1e-4,
    )


def test_shapley_importances_sum_to_the_gain():
    y = predict_linear(X) + X[:, 2] / 2
    importances = compute_shapley_importance(predict_linear, X, y, 0)["importance"]
    baseline_rmse, model_rmse = (
        np.sqrt(y.var() + predict_linear(X).var()),
        np.sqrt(np.mean((y - predict_linear(X)) ** 2)),
    )
    assert importances.sum() == pytest.approx(baseline_rmse - model_rmse, rel=0.01)
    assert importances[0] > importances[1] > importances[2] == 0


def test_sampled_shap_values_of_a_linear_model():
    assert np.abs(estimate_shap_values(predict_linear, X, 0) - X * [2, 1, 0]).mean() < 0.2


def test_a_near_duplicate_has_marginal_but_no_conditional_importance():
    rain, other_rain = simulate_rain(5000, 1), simulate_rain(5000, 2)
    x = np.c_[rain, rain * (1 + X[:, 0].repeat(2)[:5000] / 100), other_rain]

    def predict_from_duplicates(x):
        return (x[:, 0] + x[:, 1]) / 2 + x[:, 2]

    marginal = compute_error_increase(
        predict_from_duplicates, x, rain + other_rain, 0, rooted=True
    )["importance"]
    conditional = compute_conditional_importance(predict_from_duplicates, x, rain + other_rain, 0)[
        "importance"
    ]
    assert marginal[1] > 0.4 * marginal[2] and conditional[1] < 0.02 * marginal[1]
    assert conditional[2] == pytest.approx(marginal[2], rel=0.1)
