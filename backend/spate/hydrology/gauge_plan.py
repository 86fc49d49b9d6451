"""Gauge sites, by forward selection for a linear forecast of the discharge at the outlet."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.hydrology.forecast import MIN_R2, ForecastDataset
from spate.learning.folds import Split
from spate.learning.metrics import compute_regression_metrics
from spate.learning.regressors import solve_non_negative

USEFUL_R2 = 0.8
_LEAD_HOURS = np.array([0.25, 0.5, 1, 2, 3, 4, 5, 6, 8, 10, 12, 18, 24, 36, 48, 72])
_MIN_R2_GAIN = 0.005
_PENALTY = 1e-4


@dataclass(frozen=True)
class GaugePlan:
    lead: int  # steps
    # By site, its `order` and the test metrics of the sites up to it. Empty if they have no skill.
    table: pd.DataFrame
    r2: float  # of the best sites, whether or not they are proposed
    persistence_r2: float  # of the forecast that the outlet's flow stays as it is


def list_candidate_sites(total_flow: pd.DataFrame, outlet: pd.Series) -> list[str]:
    """The columns of `total_flow`, except any that is the catchment's outlet itself."""
    return [name for name, flow in total_flow.items() if not flow.equals(outlet)]


def plan_gauges(
    sites: pd.DataFrame, outlet: pd.Series, count: int, lead: int, test_from: date | None = None
) -> GaugePlan | None:
    """A `lead` of 0 gives no warning, so it stands for the longest at which sites are useful."""
    step = (outlet.index[1] - outlet.index[0]) / pd.Timedelta("1h")
    leads = [lead] if lead else np.unique(np.ceil(_LEAD_HOURS / step - 1e-9).astype(int))
    best: tuple[float, ForecastDataset, list[int]] | None = None
    for candidate in leads:
        dataset = ForecastDataset.from_series(sites, outlet, int(candidate), test_from)
        if not dataset.splits:
            break
        selected, r2 = _select_sites(dataset, count)
        if best is None or r2 >= min(USEFUL_R2, best[0]):
            best = r2, dataset, selected
    return _evaluate_plan(*best[1:], outlet) if best else None


def _select_sites(dataset: ForecastDataset, count: int) -> tuple[list[int], float]:
    """Sites are added while they raise the cross-validated R², which is returned too."""
    predict = _make_forecaster(dataset, dataset.tuning_splits)
    y = np.concatenate([dataset.y[test] for _, test in dataset.tuning_splits])
    selected: list[int] = []
    r2 = -np.inf
    while len(selected) < min(count, len(dataset.names)):
        scores = {
            site: 1 - np.mean((predict([*selected, site]) - y) ** 2) / y.var()
            for site in range(len(dataset.names))
            if site not in selected
        }
        site = max(scores, key=scores.__getitem__)
        if scores[site] < r2 + _MIN_R2_GAIN:
            break
        selected, r2 = [*selected, site], scores[site]
    return selected, r2


def _evaluate_plan(dataset: ForecastDataset, selected: list[int], outlet: pd.Series) -> GaugePlan:
    predict, y = _make_forecaster(dataset, dataset.splits), dataset.y[dataset.test_rows]
    rows = [
        {"order": order} | compute_regression_metrics(y, predict(selected[:order]))
        for order in range(1, len(selected) + 1)
    ]
    table = pd.DataFrame(rows, pd.Index([dataset.names[site] for site in selected], name="name"))
    r2 = rows[-1]["r2"]
    persistence_error = np.nanmean((outlet[dataset.times[dataset.test_rows]].to_numpy() - y) ** 2)
    return GaugePlan(
        dataset.lead, table if r2 >= MIN_R2 else table[:0], r2, 1 - persistence_error / y.var()
    )


def _make_forecaster(dataset: ForecastDataset, splits: list[Split]) -> Callable[[list[int]], Array]:
    """Held-out predictions of a non-negative ridge regression on any columns.

    The normal equations are formed once, since thousands of sets of columns are tried.
    """
    systems = []
    for train, test in splits:
        x, y = dataset.x[train].astype(float), dataset.y[train]
        mean, scale = x.mean(axis=0), np.maximum(x.std(axis=0), 1e-12)
        x = (x - mean) / scale
        gram = x.T @ x / y.size + _PENALTY * np.eye(x.shape[1])
        systems.append(
            (gram, y @ x / y.size, y.mean(), ((dataset.x[test] - mean) / scale).T.copy())
        )

    def predict(columns: list[int]) -> Array:
        predictions = []
        for gram, covariance, intercept, test_columns in systems:
            weights = solve_non_negative(gram[np.ix_(columns, columns)], covariance[columns])
            predictions.append(intercept + weights @ test_columns[columns])
        return np.concatenate(predictions)

    return predict
