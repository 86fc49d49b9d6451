"""What drives a fitted map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.importance.ale import ALECurve, compute_ale
from spate.importance.collinearity import compute_vif
from spate.importance.permutation import compute_permutation_importance
from spate.learning.metrics import compute_auc
from spate.learning.model import AdditiveModel
from spate.susceptibility.features import Feature, group_columns
from spate.susceptibility.model import SusceptibilityModel
from spate.susceptibility.validation import CrossValidationResult

_MAX_ALE_CURVES = 6
SHAP_ROW_COUNT = 120
_MAX_THEME_ROWS = 1_000


@dataclass(frozen=True)
class Explanation:
    features: list[Feature]
    mean_abs_shap: pd.Series  # each theme's mean absolute SHAP value, the largest first
    leading_themes: list[str]
    by_theme: pd.DataFrame  # the held-out AUC lost when a theme's factors are shuffled
    by_factor: pd.DataFrame
    ale_curves: dict[int, ALECurve]  # by column, for the leading quantities
    rows: Array
    shap: Array  # of those rows
    correlation: pd.DataFrame
    vif: pd.Series


def explain_model(
    model: SusceptibilityModel, cross_validation: CrossValidationResult, seed: int
) -> Explanation:
    features, x, y, used = (
        model.features,
        cross_validation.samples.x,
        cross_validation.samples.y,
        model.estimator.used_columns,
    )
    used_factors = {features[column].factor for column in used}
    columns = [column for column, feature in enumerate(features) if feature.factor in used_factors]
    by_theme, by_factor = (
        compute_permutation_importance(
            cross_validation.predict,
            x,
            y,
            group_columns(features, by, columns),
            _compute_auc_loss,
            seed,
        )
        for by in ("theme", "factor")
    )
    rows = _sample_rows(x, seed)
    shap = model.explainer.compute_shap(rows)
    quantities = [column for column in used if features[column].category is None]
    quantities.sort(key=lambda column: -np.abs(shap[:, column]).mean())
    values = pd.DataFrame(
        x[:, quantities], columns=[features[column].label for column in quantities]
    )
    return Explanation(
        features=features,
        mean_abs_shap=compute_theme_contributions(model, shap),
        leading_themes=find_leading_themes(model, cross_validation.models),
        by_theme=by_theme,
        by_factor=by_factor,
        ale_curves={
            column: compute_ale(model.estimator.predict, x, column)
            for column in quantities[:_MAX_ALE_CURVES]
        },
        rows=rows,
        shap=shap,
        correlation=values.corr(),
        vif=compute_vif(values),
    )


def compute_theme_contributions(model: SusceptibilityModel, contributions: Array) -> pd.Series:
    """Each theme's mean absolute contribution, the largest first."""
    means = {
        theme: np.abs(contributions[:, columns].sum(axis=1)).mean()
        for theme, columns in model.theme_columns.items()
    }
    return pd.Series(means, dtype=float).sort_values(ascending=False)


def find_leading_themes(model: SusceptibilityModel, refits: Sequence[AdditiveModel]) -> list[str]:
    """The strongest theme, and each other whose gap to it is within two standard errors.

    The errors are those of a jackknife over `refits`, each of which lacks one spatial fold.
    """
    rows = model.training[:: -(-len(model.training) // _MAX_THEME_ROWS)]

    def compute_shares(estimator: AdditiveModel) -> pd.Series:
        refitted = replace(model, estimator=estimator)
        contributions = refitted.explainer.compute_path_contributions(rows)
        means = compute_theme_contributions(refitted, contributions)
        return means / (means.sum() or 1)

    shares = pd.DataFrame(map(compute_shares, [model.estimator, *refits])).fillna(0)
    if shares.empty:
        return []
    gaps = shares.rsub(shares[shares.mean().idxmax()], axis=0)
    errors = gaps[1:].std(ddof=0) * np.sqrt(len(refits) - 1)
    return list(gaps.mean()[gaps.mean() <= 2 * errors].sort_values().index)


def measure_driver_agreement(model: SusceptibilityModel, x: Array, seed: int) -> float:
    """How often the driver raster's attribution names the same theme as exact SHAP."""
    rows, contributions = _sample_rows(x, seed), model.explainer
    fast, exact = (
        model.find_main_driver(method(rows))
        for method in (contributions.compute_path_contributions, contributions.compute_shap)
    )
    return float(np.mean(fast == exact))


def _sample_rows(x: Array, seed: int) -> Array:
    return x[np.random.default_rng(seed).permutation(len(x))[:SHAP_ROW_COUNT]]


def _compute_auc_loss(y: Array, scores: Array) -> float:
    return 1 - compute_auc(y, scores)
