"""`spate design`: the parameter sets at which to run an external model."""

from spate.io.runs.summary import Summary
from spate.io.tables.parameter_tables import read_ranges
from spate.io.tables.writer import write_csv
from spate.report.sensitivity.design import build_ranges_section
from spate.settings import DesignSettings
from spate.workflows.protocol import Context, Result
from spate.workflows.sensitivity.steps.sampling import (
    SamplingPlan,
    plan_sampling,
    reject_reserved_names,
)


class DesignSummary(Summary):
    runs: int


def load_inputs(settings: DesignSettings, context: Context) -> SamplingPlan:
    ranges = read_ranges(settings.ranges)
    reject_reserved_names(ranges, settings.ranges.make_error)
    plan = plan_sampling(ranges, settings)
    context.add_note("ranges", plan.describe_size())
    return plan


def run(settings: DesignSettings, plan: SamplingPlan, context: Context) -> Result[DesignSummary]:
    context.progress.start_stage("Writing the design", 0.9)
    write_csv(context.output_directory / "design.csv", plan.tabulate_design())
    summary = DesignSummary(
        title="Sampling design",
        headline=[
            f"design.csv has {plan.describe_size()}",
            "Run your model on each row and add a column of its results, blank where a run "
            "fails. Keep the column run.",
        ],
        runs=plan.run_count,
    )
    return Result(summary, [build_ranges_section(plan.ranges)])
