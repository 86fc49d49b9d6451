"""The figure of the observed and the predicted series."""

import pandas as pd
from matplotlib.figure import Figure

from spate.report.drawing import create_panels, format_date_axis
from spate.report.page import Picture

_MAX_STATION_COUNT = 6
_MAX_DAY_COUNT = 1461  # four years


def build_predictions_picture(predictions: pd.DataFrame, target: str) -> Picture:
    caption = f"Up to the last four years, at up to {_MAX_STATION_COUNT} stations."
    return Picture(caption, lambda: _draw_series(predictions, target), key=True)


def _draw_series(predictions: pd.DataFrame, target: str) -> Figure:
    stations = list(predictions.groupby("station"))[:_MAX_STATION_COUNT]
    figure, panels = create_panels(len(stations), 1, 2.6 if len(stations) == 1 else 1.6)
    for axes, (station, days) in zip(panels, stations, strict=True):
        series = days.set_index("date")[["observed", "predicted"]].asfreq("1D").tail(_MAX_DAY_COUNT)
        axes.plot(series["observed"], color="black", lw=0.7, label="Observed")
        axes.plot(series["predicted"], lw=0.8, label="Predicted")
        axes.set(title=station, ylabel=target)
        format_date_axis(axes)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
