"""The keys of a sensitivity run's summary.json."""

from spate.io.runs.summary import OMIT_IF_NONE, Record, Summary
from spate.report.sensitivity.headline import compose_headline
from spate.sensitivity.analysis import Analysis
from spate.sensitivity.metamodels import MetamodelKind


class Fidelity(Record):
    rmse: float
    mae: float
    r2: float
    faithful: bool


class RankAgreement(Record):
    kendall: float
    spearman: float


class BestRun(Record):
    score: float
    parameters: dict[str, float]


class SensitivitySummary(Summary):
    target: str
    runs: int
    failed_runs: int
    independent_inputs: bool
    surrogate: MetamodelKind
    fidelity: dict[MetamodelKind, Fidelity]
    can_be_fixed: list[str]
    sanity_check: dict[str, RankAgreement]  # by kind of metamodel and measure
    best_run: BestRun | None = OMIT_IF_NONE  # of a built-in model


def summarize_analysis(analysis: Analysis, title: str, target: str) -> SensitivitySummary:
    return SensitivitySummary(
        title=title,
        headline=compose_headline(analysis, target),
        target=target,
        runs=analysis.runs.y.size,
        failed_runs=analysis.runs.failure_count,
        independent_inputs=not analysis.dependent_parameters,
        surrogate=analysis.surrogate.kind,
        fidelity={
            metamodel.kind: Fidelity(**metamodel.fidelity, faithful=metamodel.is_faithful)
            for metamodel in analysis.metamodels
        },
        can_be_fixed=analysis.list_fixable_parameters(),
        sanity_check={
            f"{check.kind}_{check.measure}": RankAgreement(
                kendall=check.compute_rank_correlation("kendall"),
                spearman=check.compute_rank_correlation("spearman"),
            )
            for check in analysis.sanity_checks
        },
    )
