"""Metamodels: regressors fitted to the runs of matrix A, and the importances that they give."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.importance.contributions import ContributionExplainer
from spate.importance.replacement import compute_error_increase
from spate.importance.resampling import BlockBootstrap, summarize_replicates
from spate.importance.shapley import estimate_shap_values
from spate.learning import regressors
from spate.learning.metrics import compute_regression_metrics
from spate.learning.model import AdditiveModel
from spate.learning.regressors import Regressor

type MetamodelKind = Literal["trees", "network", "linear"]

METAMODEL_KINDS: tuple[MetamodelKind, ...] = ("trees", "network", "linear")
DEFAULT_SIZE = 100  # units in each layer of the network, and half the number of trees
_MIN_FAITHFUL_R2, _MIN_USABLE_R2 = 0.8, 0.5
_MAX_SHAP_ROWS, _MAX_PERMUTATION_ROWS, _MAX_NETWORK_ROWS = 500, 20_000, 40_000


@dataclass(frozen=True)
class Metamodel:
    kind: MetamodelKind
    fidelity: dict[str, float]  # regression metrics on the held-out runs
    held_out_results: Array
    held_out_predictions: Array
    pvi: pd.DataFrame  # permutation variable importance
    total_indices: pd.DataFrame
    mean_abs_shap: pd.DataFrame
    shap_values: Array  # of the first rows

    @property
    def r2(self) -> float:
        return self.fidelity["r2"]

    @property
    def is_faithful(self) -> bool:
        """Whether its indices can stand in for Sobol' indices."""
        return self.r2 >= _MIN_FAITHFUL_R2

    @property
    def is_usable(self) -> bool:
        """Whether its indices are reported at all."""
        return self.r2 >= _MIN_USABLE_R2


def fit_metamodel(
    kind: MetamodelKind, x: Array, y: Array, seed: int, size: int = DEFAULT_SIZE
) -> Metamodel:
    """The last fifth of the rows is held out, to measure fidelity."""
    x, train_count = x.astype(np.float32), y.size * 4 // 5
    stride = math.ceil(train_count / _MAX_NETWORK_ROWS) if kind == "network" else 1
    train_rows = slice(0, train_count, stride)
    model = regressors.fit_regressor(
        _create_regressor(kind, size), x[train_rows], y[train_rows], seed
    )
    predictions = model.predict(x[train_count:])
    pvi_rows, shap_x = slice(-_MAX_PERMUTATION_ROWS, None), x[:_MAX_SHAP_ROWS]
    pvi = compute_error_increase(model.predict, x[pvi_rows], y[pvi_rows], seed)
    shap_values = (
        ContributionExplainer(model, x).compute_shap(shap_x)
        if isinstance(model, AdditiveModel)
        else estimate_shap_values(model.predict, shap_x, seed)
    )
    bootstrap = BlockBootstrap(len(shap_x), seed)
    return Metamodel(
        kind=kind,
        fidelity=compute_regression_metrics(y[train_count:], predictions),
        held_out_results=y[train_count:],
        held_out_predictions=predictions,
        pvi=pvi,
        total_indices=pvi / 2 / y[pvi_rows].var(),
        mean_abs_shap=summarize_replicates(bootstrap.compute_mean(np.abs(shap_values.T))),
        shap_values=shap_values,
    )


def select_most_faithful(metamodels: Iterable[Metamodel]) -> Metamodel:
    return max(metamodels, key=lambda metamodel: metamodel.r2)


def _create_regressor(kind: MetamodelKind, size: int) -> Regressor:
    if kind == "trees":
        return partial(
            regressors.fit_gradient_boosting, trees=2 * size, leaves=31, rate=0.1, max_features=0.7
        )
    if kind == "network":
        return partial(regressors.fit_mlp, layers=(size, size), decay=0.1, steps=300)
    return regressors.fit_ridge
