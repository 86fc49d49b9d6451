"""The series in order of their mean rank by seven measures, on the simplest adequate model."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import ParameterGrid

from spate.compute import Array, Mapper, map_parallel
from spate.hydrology.forecast import MIN_R2, MODEL_TYPES, ForecastDataset
from spate.hydrology.measures import (
    MEASURES,
    compute_importance_measures,
    compute_t_prime,
    rank_by_measure,
)
from spate.learning.regressors import Regressor

GROUPS = ("dominant", "moderate", "minor")
_MAX_TOTAL_INDEX = 1.5  # a total index of independent inputs is at most 1
_MIN_R2_GAIN = 0.02  # for a more complex model to be preferred
_COLLINEAR_CORRELATION, _NEAR_COPY_CORRELATION = 0.9, 0.99
_TAIL = 0.025  # of a 95% interval


@dataclass(frozen=True)
class TunedModel:
    parameters: dict[str, Any]
    fold_rmse: float
    mse_standard_error: float  # between the folds, widened by Student's t since they are few
    max_total_index: float  # T′
    test_metrics: dict[str, float]


@dataclass(frozen=True)
class Ranking:
    dataset: ForecastDataset
    models: dict[str, TunedModel]  # by model type
    best_model_name: str
    test_predictions: Array
    # The measures, `mean_rank`, `group`, `rank_low` and `rank_high` of each series, best first.
    table: pd.DataFrame
    tied_with_best: list[str]  # the series that the record cannot tell from the first
    has_collinear_series: bool  # whether most are nearly proportional to another
    skill_curve: pd.DataFrame  # test metrics, by the number of top-ranked series used
    minor_group_metrics: dict[str, float] | None  # test metrics with only the minor series

    @property
    def best_model(self) -> TunedModel:
        return self.models[self.best_model_name]

    @property
    def has_poor_fit(self) -> bool:
        """Whether the best model is too inaccurate for its ranking to be reliable."""
        return self.best_model.test_metrics["r2"] < MIN_R2


def rank_series(dataset: ForecastDataset, seed: int, map_tasks: Mapper = map_parallel) -> Ranking:
    tuned = map_tasks(partial(_tune_model, dataset, seed), MODEL_TYPES)
    models = dict(zip(MODEL_TYPES, tuned, strict=True))
    name = _select_model(models, dataset)
    regressor = _bind_regressor(name, models[name].parameters, is_final=True)
    fit = dataset.cross_fit(regressor, dataset.splits, seed)

    measures = compute_importance_measures(fit, dataset, seed)
    table = measures.table.assign(mean_rank=rank_by_measure(measures.table).mean(axis=1))
    table = table.sort_values(["mean_rank", "eta2"], ascending=[True, False])
    table["group"] = _assign_groups(table)
    correlations = pd.DataFrame(dataset.x, columns=dataset.names).corr().fillna(0)
    correlations = correlations.loc[table.index, table.index].to_numpy()
    intervals, is_tied = _compute_rank_intervals(
        measures.mean_rank_replicates.loc[table.index], correlations > _NEAR_COPY_CORRELATION
    )
    table = table.join(intervals)

    regressor = _bind_regressor(name, models[name].parameters)
    evaluate_columns = partial(dataset.evaluate_regressor, regressor, seed=seed)
    columns = pd.Index(dataset.names).get_indexer(table.index)
    counts = np.union1d(
        np.arange(columns.size)[:15] + 1, np.geomspace(1, columns.size, 8).round()
    ).astype(int)
    skill_curve = pd.DataFrame(map_tasks(evaluate_columns, [columns[:n] for n in counts]), counts)
    minor_columns = columns[table["group"] == "minor"]
    return Ranking(
        dataset,
        models | {name: replace(models[name], test_metrics=dataset.compute_test_metrics(fit))},
        name,
        dataset.predict_test_rows(fit),
        table,
        list(table.index[is_tied][1:]),
        bool(np.median(np.sort(correlations)[:, -2]) > _COLLINEAR_CORRELATION),
        skill_curve,
        evaluate_columns(minor_columns) if minor_columns.size else None,
    )


def _bind_regressor(name: str, parameters: dict[str, Any], is_final: bool = False) -> Regressor:
    model_type = MODEL_TYPES[name]
    size = model_type.final_parameters if is_final else model_type.search_parameters
    return partial(model_type.regressor, **parameters, **size)


def _tune_model(dataset: ForecastDataset, seed: int, name: str) -> TunedModel:
    """The errors of all folds are pooled, so that a long dry period has no more weight."""
    splits, candidates = dataset.tuning_splits, []
    for parameters in ParameterGrid(MODEL_TYPES[name].parameter_grid):
        fit = dataset.cross_fit(_bind_regressor(name, parameters), splits, seed)
        errors = [(fit.bind_rows(t)(dataset.x[t]) - dataset.y[t]) ** 2 for _, t in splits]
        candidates.append((np.concatenate(errors).mean(), errors, parameters, fit))
    mse, errors, parameters, fit = min(candidates, key=lambda candidate: candidate[0])
    if dataset.test_from:
        fit = dataset.cross_fit(_bind_regressor(name, parameters), dataset.splits, seed)
    fold_terms = np.array([fold.sum() for fold in errors]) / np.mean([e.size for e in errors])
    standard_error = stats.sem(fold_terms) * stats.t.ppf(stats.norm.cdf(1), len(errors) - 1)
    max_total_index = compute_t_prime(fit, dataset, seed)[0].max()
    metrics = dataset.compute_test_metrics(fit)
    return TunedModel(parameters, np.sqrt(mse), standard_error, max_total_index, metrics)


def _select_model(models: dict[str, TunedModel], dataset: ForecastDataset) -> str:
    """The simplest whose error is within one standard error, its own or the best's, of the best.

    A model is unusable if replacing one series moves it far more than the outlet varies. It then
    relies on differences between near-copies, and its measures describe flows that never occur.
    """
    usable = {
        name: model
        for index, (name, model) in enumerate(models.items())
        if index == 0 or model.max_total_index <= _MAX_TOTAL_INDEX
    }
    best = min(usable.values(), key=lambda model: model.fold_rmse)
    min_tolerance = max(best.mse_standard_error, _MIN_R2_GAIN * dataset.y.var())
    return next(
        name
        for name, model in usable.items()
        if model.fold_rmse**2 - best.fold_rmse**2 <= max(min_tolerance, model.mse_standard_error)
    )


def _compute_rank_intervals(replicates: pd.DataFrame, is_copy: Array) -> tuple[pd.DataFrame, Array]:
    """The intervals, and a mask of the series tied with the first. The rows are in rank order.

    Which of two near-copies a model uses is an accident of its fit, which the bootstrap does not
    repeat. So each interval also spans the ranks of the series' near-copies.
    """
    ranks = np.arange(len(replicates)) + 1
    is_copy = is_copy | np.eye(ranks.size, dtype=bool)
    low = replicates.rank(method="min").quantile(_TAIL, axis=1, interpolation="lower")
    high = replicates.rank(method="max").quantile(1 - _TAIL, axis=1, interpolation="higher")
    intervals = {
        "rank_low": np.minimum(low, np.where(is_copy, ranks, ranks.size).min(axis=1)),
        "rank_high": np.maximum(high, (is_copy * ranks).max(axis=1)),
    }
    is_tied = is_copy[0] | ((replicates <= replicates.iloc[0]).mean(axis=1) > _TAIL)
    return pd.DataFrame(intervals).astype(int), is_tied.to_numpy()


def _assign_groups(table: pd.DataFrame) -> Array:
    """Split the ranked rows to minimize the within-group variance of the mean scaled measure."""
    measures = table[list(MEASURES)].clip(lower=0)
    scores = (measures / measures.max()).mean(axis=1).fillna(0).to_numpy()
    breaks = np.array(list(combinations(range(1, scores.size), min(len(GROUPS), scores.size) - 1)))
    edges = np.pad(breaks, ((0, 0), (1, 1)), constant_values=(0, scores.size))
    between_groups = np.diff(np.r_[0, scores.cumsum()][edges]) ** 2 / np.diff(edges)
    best = breaks[between_groups.sum(axis=1).argmax()]
    return np.take(GROUPS, np.searchsorted(best, np.arange(scores.size), "right"))
