"""The validated datasets of a ranking and of its gauge plan."""

from dataclasses import dataclass, replace

import pandas as pd

from spate.errors import InputError, Text, cite_flag
from spate.hydrology.floods import find_floods
from spate.hydrology.forecast import MIN_ROWS, ForecastDataset
from spate.hydrology.gauge_plan import list_candidate_sites
from spate.settings.catchments import RankingSettings
from spate.settings.source import Source


@dataclass(frozen=True)
class FlowRecord:
    flows: pd.DataFrame  # the series to rank
    outlet: pd.Series
    # Only a simulation has these two. Its `flows` are local runoff, which no gauge measures.
    total_flow: pd.DataFrame | None = None
    contribution: pd.DataFrame | None = None

    @property
    def has_shares(self) -> bool:
        return self.contribution is not None and "peak_share" in self.contribution

    @property
    def gauge_sites(self) -> pd.DataFrame:
        if (total_flow := self.total_flow) is None:
            return self.flows
        ranked_flow = total_flow.filter(self.flows.columns)
        return total_flow[list_candidate_sites(ranked_flow, self.outlet) or list(total_flow)]


@dataclass(frozen=True)
class RankingInputs:
    record: FlowRecord
    datasets: list[ForecastDataset]  # one for each lead
    shortfall: str | None = None  # why there are no datasets, and only the contribution is ranked


def build_ranking_inputs(
    record: FlowRecord, settings: RankingSettings, source: Source, gap_remedy: Text
) -> RankingInputs:
    """`source` is the origin of `record`; `gap_remedy` applies if too few rows are complete."""
    datasets = [
        ForecastDataset.from_series(record.flows, record.outlet, lead, settings.test_from)
        for lead in dict.fromkeys(settings.lead)
    ]
    if not (unusable := [dataset for dataset in datasets if not dataset.splits]):
        return RankingInputs(record, datasets)
    error = _explain_shortfall(unusable[0], str(record.outlet.name), source, gap_remedy)
    if record.contribution is None or not record.outlet.max() > 0 or settings.test_from:
        raise error
    return RankingInputs(record, [], error.cause)


def _explain_shortfall(
    dataset: ForecastDataset, target: str, source: Source, gap_remedy: Text
) -> InputError:
    if dataset.y.size < MIN_ROWS:
        return source.make_error(
            f"at a lead of {dataset.lead} steps, {dataset.y.size} times have a value in every flow "
            f"series, and {MIN_ROWS} are needed.",
            gap_remedy,
        )
    floods = dataset.times[find_floods(dataset.y)]
    if dataset.test_from and floods.size > 1:
        return replace(source, setting="test_from").make_error(
            f"the floods of '{target}' peak from {floods[0]:%Y-%m-%d} to {floods[-1]:%Y-%m-%d}, so "
            f"{dataset.test_from} does not leave enough on both sides.",
            t"Put {cite_flag('test_from')} between two floods, or leave it out.",
        )
    return source.make_error(
        f"the flow '{target}' has {'only one flood' if floods.size else 'no flood'}, and at least "
        "two are needed: one to learn from and one to test on.",
        "Give a record with more floods.",
    )
