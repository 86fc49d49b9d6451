"""One form for every fitted model: an intercept, plus piecewise linear terms, plus trees.

A logistic regression has only the terms, and a forest only trees. A blend is their weighted sum, so
it is scored in one pass and its SHAP values are exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit

from spate.compute import Array, kernel
from spate.learning.scorer import TreeScorer
from spate.learning.trees import TreeEnsemble, concatenate_fields


@dataclass(frozen=True)
class PiecewiseLinearTerms:
    """Ramp functions `slope * clip(x[feature], low, high)`, whose sum is piecewise linear."""

    feature: Array
    low: Array
    high: Array
    slope: Array

    @classmethod
    def from_slopes(cls, feature: Array, slope: Array) -> Self:
        """Linear terms, with no clipping."""
        infinity = np.full(feature.size, np.inf, np.float32)
        return cls(feature, -infinity, infinity, slope)

    def compute_sum(self, x: Array) -> Array:
        columns = np.ascontiguousarray(x.T, np.float32)
        return _sum_terms(columns, self.feature, self.low, self.high, self.slope)

    def is_valid(self) -> bool:
        shapes = {array.shape for array in (self.feature, self.low, self.high, self.slope)}
        has_valid_indices = self.feature.dtype.kind == "i" and bool((self.feature >= 0).all())
        is_finite = bool(np.isfinite(self.slope).all())
        return has_valid_indices and is_finite and shapes == {(self.feature.size,)}

    def compute_terms(self, x: Array) -> Array:
        terms = self.slope * x[:, self.feature].clip(self.low, self.high)
        return terms @ np.eye(x.shape[1])[self.feature]


@dataclass(frozen=True)
class AdditiveModel:
    intercept: float = 0.0
    ramps: PiecewiseLinearTerms | None = None
    trees: TreeEnsemble | None = None
    log_odds: bool = True  # whether the sum is log-odds, and not the prediction itself

    def predict(self, x: Array) -> Array:
        return self._batch.predict(x)[0]

    @cached_property
    def _batch(self) -> ModelBatch:
        return ModelBatch([replace(self)])  # a copy, to avoid a reference cycle

    @property
    def used_columns(self) -> Array:
        """The columns that the model reads."""
        features = [part.feature for part in (self.ramps, self.trees) if part is not None]
        return np.setdiff1d(np.concatenate([np.array([], int), *features]), [-1])

    def remap_columns(self, columns: Array) -> AdditiveModel:
        """The same model for a wider table, in which its features are `columns`."""
        columns = np.r_[columns, -1]  # leaves keep their -1
        return replace(
            self,
            ramps=self.ramps and replace(self.ramps, feature=columns[self.ramps.feature]),
            trees=self.trees and replace(self.trees, feature=columns[self.trees.feature]),
        )

    def is_valid(self, column_count: int) -> bool:
        """Whether the kernels, which check no bounds, can score it on `column_count` columns."""
        parts = [part for part in (self.ramps, self.trees) if part is not None]
        return all(part.is_valid() for part in parts) and bool(
            (self.used_columns < column_count).all()
        )

    def to_arrays(self) -> dict[str, Array]:
        arrays = {"intercept": np.array(self.intercept), "log_odds": np.array(self.log_odds)}
        for name, part in (("ramps", self.ramps), ("trees", self.trees)):
            if part is not None:
                arrays |= {
                    f"{name}.{field.name}": getattr(part, field.name) for field in fields(part)
                }
        return arrays


class ModelBatch:
    """Models that are scored together."""

    def __init__(self, models: Sequence[AdditiveModel]) -> None:
        self._models = models
        trees = [model.trees for model in models if model.trees]
        self._scorer = TreeScorer(trees) if trees else None

    def predict(self, x: Array) -> Array:
        """A row of scores for each model."""
        sums = iter(self._scorer.compute_sums(x) if self._scorer else ())
        scores = np.empty((len(self._models), len(x)))
        for index, model in enumerate(self._models):
            total: Any = model.intercept + (next(sums) if model.trees else 0)
            total = total + (model.ramps.compute_sum(x) if model.ramps else 0)
            scores[index] = expit(total) if model.log_odds else total
        return scores


def combine_models(
    models: Sequence[AdditiveModel], weights: Sequence[float], offset: float
) -> AdditiveModel:
    """The model whose log-odds are `offset` plus the weighted margins of `models`."""
    pairs = [(model, weight) for model, weight in zip(models, weights, strict=True) if weight]
    ramps = [
        replace(model.ramps, slope=model.ramps.slope * weight)
        for model, weight in pairs
        if model.ramps
    ]
    trees = [
        replace(model.trees, value=model.trees.value * weight)
        for model, weight in pairs
        if model.trees
    ]
    intercept = offset + sum(model.intercept * weight for model, weight in pairs)
    return AdditiveModel(
        intercept,
        concatenate_fields(ramps) if ramps else None,
        concatenate_fields(trees) if trees else None,
    )


@kernel
def _sum_terms(columns: Array, feature: Array, low: Array, high: Array, slope: Array) -> Array:
    out = np.zeros(columns.shape[1])
    for start in range(0, out.size, 2048):  # a chunk that fits in the CPU cache
        totals = out[start : start + 2048]
        for term in range(feature.size):
            values = columns[feature[term], start : start + 2048]
            lower, upper, coefficient = low[term], high[term], slope[term]
            for i in range(totals.size):
                totals[i] += coefficient * min(max(values[i], lower), upper)
    return out
