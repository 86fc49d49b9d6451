"""The ranking at each lead and the gauge plan, and their output files."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from spate.compute import map_parallel
from spate.hydrology.gauge_plan import plan_gauges
from spate.hydrology.measures import MEASURES
from spate.hydrology.ranking import Ranking, rank_series
from spate.io.tables.series import format_time_step, get_time_step
from spate.io.tables.writer import write_csv
from spate.progress import Progress
from spate.report.catchments import ranking as report
from spate.report.catchments.basins import build_correlation_section
from spate.report.page import Section
from spate.settings.catchments import RankingSettings
from spate.workflows.catchments.steps.contribution import write_priorities
from spate.workflows.catchments.steps.map_features import MapFeatures
from spate.workflows.catchments.steps.ranking_inputs import RankingInputs
from spate.workflows.catchments.steps.ranking_layers import write_ranking_layers
from spate.workflows.catchments.steps.simulation import select_largest_flood, write_largest_flood
from spate.workflows.catchments.steps.site_layers import SiteLayers
from spate.workflows.catchments.steps.summaries import (
    GaugeSite,
    ImportanceSummary,
    LeadResult,
    Metrics,
    ModelMetrics,
)
from spate.workflows.protocol import Context, Result

TITLE = "Sub-basin importance"
_MAIN_COLUMNS = [*MEASURES, "mean_rank", "group"]
_CONTRIBUTION_COLUMNS = ["peak_share", "peak_share_per_km2", "contribution_group"]


def run_ranking(
    settings: RankingSettings, inputs: RankingInputs, features: MapFeatures | None, context: Context
) -> Result[ImportanceSummary]:
    record, directory = inputs.record, context.output_directory
    rankings = _rank_each_lead(inputs, settings.seed, context.progress)
    context.progress.start_stage("Selecting gauge sites", 0.9)
    plan, lead = None, max(settings.lead)
    if rankings:
        plan = plan_gauges(
            record.gauge_sites, record.outlet, settings.sites, lead, settings.test_from
        )
    no_gauges = pd.DataFrame(columns=list(GaugeSite.model_fields)).set_index("name")
    gauges = plan.table if plan else no_gauges
    write_rankings(directory, rankings, record.contribution)
    write_csv(directory / "gauge_plan.csv", gauges.reset_index())
    rows = select_largest_flood(record.outlet)
    write_largest_flood(directory, record.outlet.iloc[rows], record.flows.iloc[rows])

    step, is_simulated = get_time_step(record.flows), record.total_flow is not None
    summary = ImportanceSummary(
        title=TITLE,
        headline=[f"The predictors are not ranked, and no gauge is proposed: {inputs.shortfall}"],
        kind="simulated local runoff" if is_simulated else "given series",
        time_step=format_time_step(step),
        leads={ranking.dataset.lead: _summarize_ranking(ranking) for ranking in rankings},
        gauge_plan=gauges.reset_index().to_dict("records"),
        gauge_lead=plan.lead if plan else None,
    )
    if not rankings:
        return Result(summary, [])
    lead_time = format_time_step((plan.lead if plan else 0) * step)
    headline = report.build_ranking_headline(rankings[0], is_simulated)
    headline.append(report.describe_gauge_plan(plan, settings.sites, lead_time))
    summary = summary.update(headline=headline)
    sections = [
        report.build_ranking_section(ranking, format_time_step(ranking.dataset.lead * step))
        for ranking in rankings
    ]
    if plan and len(gauges):
        sections.append(report.build_gauge_plan_section(plan, lead_time))
    if features:
        layers = SiteLayers(features, directory)
        map_layers, picture = write_ranking_layers(layers, rankings, record.contribution, gauges)
        sections.insert(0, Section("Which sub-basins predict the flood?", [picture]))
        if not record.has_shares:
            priority = write_priorities(layers, rankings[0].table["group"])
            map_layers += priority.summary.layers
            summary = summary.update(priority=priority.summary.priority)
            sections += priority.sections
        summary = summary.update(layers=map_layers)
        correlations = build_correlation_section(
            features.sites.select_dtypes("number"), rankings[0].table["mean_rank"]
        )
        sections += [correlations] if correlations else []
    series = pd.concat([record.outlet, record.flows], axis=1)
    return Result(summary, [*sections, report.build_series_section(series)])


def _rank_each_lead(inputs: RankingInputs, seed: int, progress: Progress) -> list[Ranking]:
    def map_tasks[T, R](function: Callable[[T], R], tasks: Iterable[T]) -> Iterable[R]:
        return progress.track_estimated(map_parallel(function, tasks), 15)

    rankings = []
    for number, dataset in enumerate(inputs.datasets, start=1):
        end_fraction = 0.05 + 0.8 * number / len(inputs.datasets)
        progress.start_stage(f"Ranking at a lead of {dataset.lead} steps", end_fraction)
        rankings.append(rank_series(dataset, seed, map_tasks))
    return rankings


def write_rankings(
    directory: Path, rankings: list[Ranking], contribution: pd.DataFrame | None
) -> None:
    """Without `rankings`, the measures are blank and the order is that of `contribution`."""
    tables = {
        f"ranking_lead_{ranking.dataset.lead}.csv" if index else "ranking.csv": ranking.table
        for index, ranking in enumerate(rankings)
    }
    if contribution is not None and not tables:
        tables["ranking.csv"] = contribution.reindex(columns=_MAIN_COLUMNS)
    for file_name, table in tables.items():
        main, others = table[_MAIN_COLUMNS], table.drop(columns=_MAIN_COLUMNS)
        if contribution is not None:
            main = main.join(contribution["peak_fall_percent"])
            others = others.join(contribution.filter(_CONTRIBUTION_COLUMNS))
        write_csv(directory / file_name, main.join(others).reset_index())


def _summarize_ranking(ranking: Ranking) -> LeadResult:
    minor_metrics = ranking.minor_group_metrics
    return LeadResult(
        rows=ranking.dataset.y.size,
        best_model=ranking.best_model_name,
        models={
            name: ModelMetrics(
                options=str(model.parameters), fold_rmse=model.fold_rmse, **model.test_metrics
            )
            for name, model in ranking.models.items()
        },
        groups={group: list(rows.index) for group, rows in ranking.table.groupby("group")},
        tied_with_best=ranking.tied_with_best,
        skill_curve=ranking.skill_curve.reset_index(names="series").to_dict("records"),
        minor_alone=Metrics(**minor_metrics) if minor_metrics else None,
    )
