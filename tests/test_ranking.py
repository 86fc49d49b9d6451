"""The folds, the stability and the intervals of the predictor ranking, and the gauge plan."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import spate
from helpers import simulate_rain, write_series
from spate import InputError
from spate.hydrology.forecast import ForecastDataset
from spate.hydrology.gauge_plan import plan_gauges
from spate.hydrology.ranking import rank_series

TIMES = pd.date_range("2020", periods=1500, freq="1h")


def simulate_flow(seed):
    return pd.Series(np.convolve(simulate_rain(1500, seed), np.hanning(6))[:1500], TIMES)


def build_floods(*peak_steps):
    return pd.Series(sum(np.exp(-(((np.arange(1500) - s) / 9) ** 2)) for s in peak_steps), TIMES)


def test_each_fold_holds_a_flood_although_the_end_is_dry():
    flow = build_floods(100, 250, 400)
    dataset = ForecastDataset.from_series(flow.to_frame("a"), flow, 0)
    assert [round(dataset.y[test].max()) for _, test in dataset.splits] == [1, 1, 1]
    assert list(dataset.test_rows) == list(range(1500))
    assert all(np.abs(train[:, None] - test).min() > 24 for train, test in dataset.splits)


def test_nothing_from_the_test_period_is_used_for_tuning():
    flow = build_floods(100, 250, 400, 900)
    dataset = ForecastDataset.from_series(flow.to_frame("a"), flow, 0, date(2020, 2, 1))
    assert dataset.times[dataset.test_rows[0]] == pd.Timestamp("2020-02-01")
    assert max(np.r_[split].max() for split in dataset.tuning_splits) < dataset.test_rows[0]


@pytest.mark.parametrize(
    ("peak_steps", "options", "message", "setting"),
    [
        ((300,), {}, "only one flood", "discharge"),
        (
            (100, 300),
            {"test_from": "2020-02-01"},
            "peak from 2020-01-05 to 2020-01-13",
            "test_from",
        ),
    ],
)
def test_too_few_floods_are_refused(tmp_path, peak_steps, options, message, setting):
    flow = build_floods(*peak_steps).to_numpy()
    path = write_series(tmp_path / "flows.csv", a=flow, b=flow / 2, outlet=flow)
    with pytest.raises(InputError, match=message) as raised:
        spate.check(spate.ImportanceSettings(discharge=path, target="outlet", **options))
    assert raised.value.setting == setting


def test_copies_cannot_be_told_apart_but_an_unrelated_series_can():
    flow, noise = simulate_flow(0), np.random.default_rng(0).normal(1, 0.05, (3, 1500))
    flows = pd.DataFrame({"a": flow * noise[0], "b": flow * noise[1], "c": simulate_flow(1)})
    ranking = rank_series(ForecastDataset.from_series(flows, flow * noise[2], 0), 0)
    assert ranking.best_model_name == "Ridge regression" and len(ranking.tied_with_best) == 1
    intervals = ranking.table[["rank_low", "rank_high"]].sort_index().to_numpy().tolist()
    assert intervals == [[1, 2], [1, 2], [3, 3]]


def test_nonlinear_response_gets_a_nonlinear_model():
    flows = pd.DataFrame(np.random.default_rng(0).uniform(size=(400, 2)), TIMES[:400], ["a", "b"])
    ranking = rank_series(ForecastDataset.from_series(flows, 1 + np.sin(7 * flows["a"]), 0), 0)
    assert ranking.best_model_name != "Ridge regression" and ranking.table.index[0] == "a"


def test_gauges_are_planned_for_the_travel_time_and_only_while_they_help():
    flows = pd.DataFrame({name: simulate_flow(seed) for seed, name in enumerate("abc")})
    outlet = (2 * flows["a"] + flows["b"]).shift(6)
    plan = plan_gauges(flows.assign(beside=outlet.shift(-1)), outlet, 3, 0)
    assert plan.lead == 6 and list(plan.table.index) == ["a", "b"] and plan.r2 > 0.99


def test_no_gauge_is_proposed_without_skill():
    plan = plan_gauges(simulate_flow(0).to_frame("a"), simulate_flow(1), 3, 2)
    assert plan.lead == 2 and plan.table.empty
