"""The seven measures, the ranks, and the gauge plan."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from spate.hydrology.gauge_plan import GaugePlan
from spate.hydrology.measures import MEASURES, rank_by_measure
from spate.hydrology.ranking import Ranking
from spate.report.drawing import create_panels, draw_interval_bars, format_date_axis
from spate.report.page import Picture, Section, Table

_METRIC_TITLES = {"rmse": "RMSE", "mae": "MAE", "r2": "R²"}
_STATISTIC_TITLES = {
    "count": "Values",
    "mean": "Mean",
    "std": "Std. dev.",
    "min": "Minimum",
    "50%": "Median",
    "max": "Maximum",
}
_MAX_PLOTTED_SERIES, _MAX_NAMES = 20, 8


def build_ranking_headline(ranking: Ranking, is_simulated: bool) -> list[str]:
    table, tied = ranking.table, ranking.tied_with_best
    dominant = table.index[table["group"] == "dominant"]
    predicate = "is the best predictor" if len(dominant) == 1 else "are the best predictors"
    sentences = [
        f"{_list_names(dominant)} {predicate} of discharge at the outlet. With all {len(table)} "
        f"series, the {ranking.best_model_name.lower()} has an R² of "
        f"{ranking.best_model.test_metrics['r2']:.2f} on floods that it did not see."
    ]
    if ranking.has_poor_fit:
        sentences.append(
            "That is a poor fit, so the ranking is unreliable. Try a shorter lead time, or a "
            "longer record."
        )
    if tied:
        sentences.append(
            f"On this record {_list_names(tied)} cannot be told apart from {table.index[0]}, which "
            "ranks first."
        )
    if not is_simulated:
        sentences.append(
            "These series were not simulated by Spate. If they are nested gauges, each includes "
            "those upstream, so at a short lead time the one nearest the outlet ranks first."
        )
    if ranking.has_collinear_series:
        sentences.append(
            "The series are nearly proportional, as under uniform rain, so the measures can hardly "
            "tell them apart: these ranks reflect timing, not the share of the flood."
        )
    elif is_simulated:
        sentences.append("The series are simulated local runoff. A good predictor may be small.")
    return sentences


def describe_gauge_plan(plan: GaugePlan | None, count: int, lead_time: str) -> str:
    if not plan:
        return "No gauge is proposed: the record is too short to test a forecast on."
    if plan.table.empty:
        return (
            f"No gauge is proposed: at a lead of {lead_time}, the best sites forecast the outlet "
            f"with an R² of only {plan.r2:.2f}."
        )
    subject = "site is" if len(plan.table) == 1 else "sites are"
    sentence = (
        f"For a warning {lead_time} ahead, the best gauge {subject} "
        f"{_list_names(plan.table.index)} (R² {plan.r2:.2f})."
    )
    if len(plan.table) < count:
        sentence += " No further site improves the forecast."
    if plan.persistence_r2 > plan.r2:
        sentence += f" The outlet's own flow forecasts it better (R² {plan.persistence_r2:.2f})."
    return sentence


def _list_names(names: Sequence[str]) -> str:
    text = ", ".join(names[:_MAX_NAMES])
    return f"{text} and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else text


def build_ranking_section(ranking: Ranking, lead_time: str) -> Section:
    table = ranking.table
    ranks = rank_by_measure(table).rename(columns=MEASURES)
    intervals = table["rank_low"].astype(str) + " to " + table["rank_high"].astype(str)
    summary = {
        "Mean rank": table["mean_rank"],
        "95% interval": intervals,
        "As a predictor": table["group"],
    }
    return Section(
        f"The best predictors at a lead of {lead_time}",
        [
            Picture(
                "Each series' place by mean rank, with its 95% interval. Series whose intervals "
                "overlap may change places on another record.",
                lambda: _draw_rank_intervals(table.head(_MAX_PLOTTED_SERIES)),
                key=True,
            ),
            Picture(
                "The seven measures, with 95% intervals. The last three come from the data alone.",
                lambda: _draw_measures(table.head(_MAX_PLOTTED_SERIES)),
                key=True,
            ),
            Table(
                "Rank by each measure",
                ranks.assign(**summary),
                dict.fromkeys(MEASURES.values(), "g") | {"Mean rank": ".1f"},
            ),
            Table("Agreement between the measures (Spearman)", ranks.corr(), ".2f", collapsed=True),
            Picture(
                "Skill as series are added in rank order, and the fit of the selected model.",
                lambda: _draw_skill(ranking),
            ),
            _build_model_table(ranking),
        ],
    )


def build_gauge_plan_section(plan: GaugePlan, lead_time: str) -> Section:
    caption = (
        f"Sites in the order in which they improve a linear forecast at a lead of {lead_time}, "
        "with their cumulative skill on held-out floods. A site measures the total discharge that "
        "passes it. Assuming that the outlet's flow stays as it is gives an R² of "
        f"{plan.persistence_r2:.2f}."
    )
    table = plan.table.drop(columns="order").rename(columns=_METRIC_TITLES)
    return Section("Where to put gauges", [Table(caption, table, ".4g")])


def build_series_section(series: pd.DataFrame) -> Section:
    def draw_hydrographs() -> Figure:
        figure, panels = create_panels(min(series.shape[1], _MAX_PLOTTED_SERIES), 4, 1.5)
        for axes, (name, values) in zip(panels, series.items(), strict=False):
            axes.plot(values, lw=0.5)
            axes.set_title(name, fontsize=8)
            axes.tick_params(labelsize=7)
            format_date_axis(axes, 4)
        return figure

    statistics = series.describe([0.5, 0.75, 0.99]).T.rename(columns=_STATISTIC_TITLES)
    formats = dict.fromkeys(statistics, ",.4g") | {"Values": ",.0f"}
    table = Table("Summary statistics", statistics, formats)
    return Section("The series", [Picture("Hydrographs.", draw_hydrographs), table])


def _build_model_table(ranking: Ranking) -> Table:
    rows = {
        name: {
            "Hyperparameters": ", ".join(
                f"{parameter}: {' × '.join(map(str, np.atleast_1d(value)))}"
                for parameter, value in model.parameters.items()
            ),
            "Cross-validation RMSE": model.fold_rmse,
            "Largest T′": model.max_total_index,
            **model.test_metrics,
        }
        for name, model in ranking.models.items()
    }
    table = pd.DataFrame.from_dict(rows, "index").rename(columns=_METRIC_TITLES)
    dataset = ranking.dataset
    starts = ", ".join(f"{dataset.times[test[0]]:%Y-%m-%d}" for _, test in dataset.splits)
    return Table(
        f"The {ranking.best_model_name.lower()} is the simplest usable model within one standard "
        f"error of the best. RMSE, MAE and R² are for held-out rows, in periods from {starts}.",
        table,
        dict.fromkeys(table.select_dtypes("number"), ".4g"),
    )


def _draw_rank_intervals(table: pd.DataFrame) -> Figure:
    figure, [axes] = create_panels(1, 1, 0.9 + 0.17 * len(table))
    ranks = np.arange(len(table)) + 1
    axes.hlines(ranks, table["rank_low"], table["rank_high"], lw=3, alpha=0.35)
    axes.plot(ranks, ranks, "o", ms=4)
    axes.set_yticks(ranks, table.index)
    axes.set(xlabel="Rank", ylim=(len(table) + 0.6, 0.4))
    axes.locator_params(axis="x", integer=True)
    return figure


def _draw_measures(table: pd.DataFrame) -> Figure:
    figure, panels = create_panels(len(MEASURES), 4, 0.9 + 0.15 * len(table))
    for axes, (measure, title) in zip(panels, MEASURES.items(), strict=True):
        draw_interval_bars(axes, table[[measure, f"{measure}_low", f"{measure}_high"]], title)
    return figure


def _draw_skill(ranking: Ranking) -> Figure:
    figure, (curve_axes, fit_axes) = create_panels(2, 2, 3)
    curve_axes.plot(ranking.skill_curve["r2"], "o-", ms=4, label="The top series")
    if metrics := ranking.minor_group_metrics:
        curve_axes.axhline(metrics["r2"], color="C1", ls="--", label="The minor ones alone")
    curve_axes.set(xlabel="Number of series", ylabel="R² on held-out floods")
    curve_axes.locator_params(axis="x", integer=True)
    curve_axes.ticklabel_format(axis="y", useOffset=False)
    curve_axes.legend()
    observed = ranking.dataset.y[ranking.dataset.test_rows]
    limits = [observed.min(), observed.max()]
    fit_axes.scatter(observed, ranking.test_predictions, s=5, lw=0, alpha=0.6)
    fit_axes.plot(limits, limits, ":", color="grey")
    fit_axes.set(xlabel="Flow at the outlet", ylabel="Predicted")
    return figure
