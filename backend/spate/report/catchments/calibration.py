"""The fit of a calibrated model, and its test on later floods."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from spate.report.catchments.simulation import MIN_NSE
from spate.report.drawing import create_panels, format_date_axis
from spate.report.page import Picture, Section, Table

SKILL_TITLES = {
    "nse": "NSE",
    "kge": "KGE",
    "volume_error_percent": "Volume error (%)",
    "peak_error_percent": "Peak error (%)",
    "timing_error_hours": "Timing error (h)",
}
_TITLES = SKILL_TITLES | {
    "period": "Period",
    "observed_m3s": "Observed (m³/s)",
    "simulated_m3s": "Simulated (m³/s)",
}
_FORMATS = dict.fromkeys(_TITLES.values(), "z,.1f") | {"NSE": ".3f", "KGE": ".3f", "Period": ""}
_PARAMETER_TITLES = {
    "production_capacity_mm": "Production store, mean capacity (mm)",
    "routing_capacity_mm": "Routing store, capacity (mm)",
    "exchange_mm_per_hour": "Groundwater exchange of a full routing store (mm/h)",
    "lag_factor": "Factor on the lags",
    "travel_time_factor": "Factor on the travel times",
    "initial_production_level": "Production store, initial fraction",
}
_MAX_PLOTTED_GAUGES = 6


def build_calibration_headline(
    skill: pd.DataFrame, gauge: str, test_from: pd.Timestamp | None
) -> list[str]:
    """`skill` has a row for each gauge and period that has enough values."""
    scores = skill[skill["gauge"] == gauge].set_index("period")
    sentences = []
    if "test" in scores.index:
        test = scores.loc["test"]
        sentences.append(
            f"From {test_from:%Y-%m-%d}, which it was not fitted to, the model has an NSE of "
            f"{test['nse']:.2f} and a KGE of {test['kge']:.2f} at {gauge}. Its error in the "
            f"largest peak is {test['peak_error_percent']:+.0f}%, and "
            f"{test['timing_error_hours']:+.3g} h in timing."
        )
    else:
        sentences.append(
            f"The model is not tested at {gauge}: the record has no later flood to hold out."
        )
    if "calibration" in scores.index:
        sentences.append(f"In the fitted period its NSE is {scores['nse']['calibration']:.2f}.")
    if len(poor := skill["gauge"][skill["nse"] < MIN_NSE].unique()):
        sentences.append(
            f"The fit is poor at {', '.join(poor)}, with an NSE below {MIN_NSE}, so the flows "
            "there are unreliable. Check the rain, the units and the areas. Snow is not modelled."
        )
    return sentences


def build_calibration_section(
    observed: pd.DataFrame,
    simulated: pd.DataFrame,
    test_from: pd.Timestamp | None,
    skill: pd.DataFrame,
    floods: pd.DataFrame,
    parameters: Mapping[str, float],
) -> Section:
    def draw_gauges() -> Figure:
        figure, panels = create_panels(min(observed.shape[1], _MAX_PLOTTED_GAUGES), 1, 2.1)
        for axes, gauge in zip(panels, observed, strict=False):
            axes.plot(observed[gauge], color="black", lw=0.9, label="Observed")
            axes.plot(simulated[gauge], color="C1", lw=0.9, label="Simulated")
            if test_from is not None:
                axes.axvspan(test_from, observed.index[-1], color="#eeeeee", label="Test period")
            axes.set(title=gauge, ylabel="m³/s", ylim=0)
            format_date_axis(axes)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
        return figure

    values = pd.Series(parameters).rename(_PARAMETER_TITLES).to_frame("Value")
    return Section(
        "The calibration",
        [
            Picture("Observed and simulated flow.", draw_gauges, key=True),
            Table(
                "Skill. The peak and timing errors are those of the period's largest flood; a "
                "positive one means too high or too late.",
                skill.set_index("gauge").rename(columns=_TITLES),
                _FORMATS,
            ),
            Table(
                f"The largest floods at {observed.columns[0]}",
                floods.rename(columns=_TITLES),
                _FORMATS,
            ),
            Table("The fitted parameters, which all sub-basins share", values, ".3g"),
        ],
    )
