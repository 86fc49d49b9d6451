"""The sections on each station's test period: errors and heatwave days."""

import pandas as pd

from spate.report.page import Section, Table
from spate.report.temperature.predictions import build_predictions_picture

_METRIC_TITLES = {
    "rmse": "RMSE",
    "nse": "NSE",
    "baseline_rmse": "Baseline RMSE",
    "baseline_nse": "Baseline NSE",
}
_HEATWAVE_TITLES = {
    "heatwave_observed": "Observed",
    "heatwave_predicted": "Predicted",
    "heatwave_warmed": "Predicted, warmed",
}


def build_skill_section(
    predictions: pd.DataFrame, station_table: pd.DataFrame, target: str, air_temperature: str
) -> Section:
    titles = _METRIC_TITLES | {"top_driver": "Top driver"}
    table = Table(
        f"In the test period. The baseline is a line through '{air_temperature}' and its mean "
        "over the week.",
        station_table[list(titles)].rename(columns=titles),
        dict.fromkeys(_METRIC_TITLES.values(), ".3f"),
    )
    return Section("How good it is", [build_predictions_picture(predictions, target), table])


def build_heatwave_section(station_table: pd.DataFrame, warming_scenario: str) -> Section:
    table = Table(
        "Days in runs of five or more above the season's 90th percentile in the training period, "
        f"among the test period's observed days. Warmed means {warming_scenario}, with all else "
        "the same.",
        station_table[list(_HEATWAVE_TITLES)].rename(columns=_HEATWAVE_TITLES),
        ",.0f",
    )
    return Section("Heatwaves", [table])
