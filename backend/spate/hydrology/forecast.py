"""The regression of the outlet's discharge on earlier flows: its data, splits and model types."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.hydrology.floods import count_steps_before, find_floods, split_between_floods
from spate.importance import Predict
from spate.learning import regressors
from spate.learning.folds import Split, make_time_folds
from spate.learning.metrics import compute_regression_metrics
from spate.learning.regressors import Predictor, Regressor, fit_regressor

MIN_ROWS = 100
MIN_R2 = 0.5  # below it, a model has no skill to draw conclusions from
_FOLD_COUNT = 3


@dataclass(frozen=True)
class ModelType:
    regressor: Regressor
    parameter_grid: dict[str, list[Any]]
    search_parameters: dict[str, Any]  # a cheaper model, for the grid search and the skill curve
    final_parameters: dict[str, Any]


# Discharge increases with runoff. Unconstrained weights on collinear series cancel arbitrarily.
fit_non_negative_ridge = partial(regressors.fit_ridge, positive=True)
MODEL_TYPES = {  # the simplest first
    "Ridge regression": ModelType(
        fit_non_negative_ridge, {"penalty": [1e-6, 1e-4, 1e-3, 1e-2, 0.1]}, {}, {}
    ),
    "Random forest": ModelType(
        regressors.fit_random_forest, {"features": [0.33, 1.0]}, {"trees": 12}, {"trees": 100}
    ),
    "Gradient boosting": ModelType(
        regressors.fit_gradient_boosting,
        {"leaves": [8, 24]},
        {"trees": 40, "rate": 0.2},
        {"trees": 120, "rate": 0.07},
    ),
    "Neural network": ModelType(
        regressors.fit_mlp,
        {"layers": [(6,), (12,)], "decay": [0.1, 10]},
        {"steps": 80},
        {"steps": 200},
    ),
}


@dataclass(frozen=True)
class CrossFit:
    """A model for each split of a dataset."""

    predictors: list[Predictor]
    split_ids: Array  # for each row, the split that tests it; 0 for a row that none tests

    def bind_rows(self, rows: Array) -> Predict:
        """It takes stacked copies of `rows`, and predicts each by the model that did not see it."""

        def predict(x: Array) -> Array:
            split_ids, predictions = np.resize(self.split_ids[rows], len(x)), np.empty(len(x))
            for split_id in np.unique(self.split_ids[rows]):
                mask = split_ids == split_id
                predictions[mask] = self.predictors[split_id].predict(x[mask])
            return predictions

        return predict


@dataclass(frozen=True)
class ForecastDataset:
    """Flows `x`, and the outlet's discharge `y` after `lead` steps."""

    x: Array
    y: Array
    names: list[str]
    times: pd.DatetimeIndex
    lead: int
    test_from: date | None = None

    @classmethod
    def from_series(
        cls, flows: pd.DataFrame, outlet: pd.Series, lead: int, test_from: date | None = None
    ) -> Self:
        """The series share a regular time index. Rows with NaN are dropped after the shift."""
        target = outlet.shift(-lead)
        complete_mask = flows.notna().all(axis=1) & target.notna()
        return cls(
            flows[complete_mask].to_numpy(np.float32),
            target[complete_mask].to_numpy(),
            list(flows),
            flows.index[complete_mask],
            lead,
            test_from,
        )

    @cached_property
    def splits(self) -> list[Split]:
        """Periods that each hold floods, or the one from `test_from`. Empty without enough."""
        if self.y.size < MIN_ROWS:
            return []
        if self.test_from is None:
            return self._split_by_floods(self.y.size)
        start = count_steps_before(self.times, self.test_from)
        train, test = np.arange(start - self._gap_row_count), np.arange(start, self.y.size)
        floods = find_floods(self.y)
        has_floods = np.isin(floods, train).any() and np.isin(floods, test).any()
        return [(train, test)] if has_floods and train.size >= MIN_ROWS / 2 else []

    @cached_property
    def tuning_splits(self) -> list[Split]:
        """With `test_from` they lie before it."""
        if self.test_from is None:
            return self.splits
        row_count = self.splits[0][0].size
        return self._split_by_floods(row_count) or make_time_folds(row_count, _FOLD_COUNT, 0)

    @cached_property
    def test_rows(self) -> Array:
        return np.concatenate([test for _, test in self.splits])

    def cross_fit(self, regressor: Regressor, splits: list[Split], seed: int) -> CrossFit:
        split_ids = np.zeros(self.y.size, int)
        for split_id, (_, test) in enumerate(splits):
            split_ids[test] = split_id
        predictors = [fit_regressor(regressor, self.x[t], self.y[t], seed) for t, _ in splits]
        return CrossFit(predictors, split_ids)

    def predict_test_rows(self, fit: CrossFit) -> Array:
        return fit.bind_rows(self.test_rows)(self.x[self.test_rows])

    def compute_test_metrics(self, fit: CrossFit) -> dict[str, float]:
        return compute_regression_metrics(self.y[self.test_rows], self.predict_test_rows(fit))

    def evaluate_regressor(
        self, regressor: Regressor, columns: Array, seed: int
    ) -> dict[str, float]:
        """The test metrics of `regressor` on only `columns`."""
        subset = replace(self, x=self.x[:, columns])
        return subset.compute_test_metrics(subset.cross_fit(regressor, self.splits, seed))

    @property
    def _gap_row_count(self) -> int:
        """The rows omitted between splits, to limit leakage through autocorrelation."""
        return min(self.lead + 24, self.y.size // 50)

    def _split_by_floods(self, row_count: int) -> list[Split]:
        cuts = split_between_floods(self.y[:row_count], np.arange(1, _FOLD_COUNT) / _FOLD_COUNT)
        rows, gap = np.arange(row_count), self._gap_row_count
        splits = [
            (rows[(rows < test[0] - gap) | (rows > test[-1] + gap)], test)
            for test in np.split(rows, cuts)
        ]
        return splits if all(train.size > 1 for train, _ in splits) else []
