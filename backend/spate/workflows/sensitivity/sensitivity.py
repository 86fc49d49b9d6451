"""`spate sensitivity`: which parameters of a model matter."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd

from spate.compute import map_parallel
from spate.errors import InputError, InputWarning, Warn, cite_flag
from spate.io.tables.parameter_tables import read_runs, write_ranges
from spate.io.tables.writer import write_csv
from spate.report.sensitivity.best_run import build_best_run_section
from spate.report.sensitivity.checks import build_checks_section
from spate.report.sensitivity.effects import build_effects_section
from spate.report.sensitivity.indices import build_indices_section
from spate.sensitivity.analysis import Analysis, analyse_runs
from spate.sensitivity.experiment import Experiment, split_tasks
from spate.sensitivity.runs import MIN_SAMPLE_COUNT, Runs, arrange_runs
from spate.settings import SensitivitySettings
from spate.settings.source import Source
from spate.workflows.protocol import Context, Result
from spate.workflows.sensitivity.steps.catchment_inputs import load_catchment_experiment
from spate.workflows.sensitivity.steps.lumped_inputs import load_lumped_experiment
from spate.workflows.sensitivity.steps.sampling import SamplingPlan, plan_sampling
from spate.workflows.sensitivity.steps.subbasin_layer import write_subbasin_layer
from spate.workflows.sensitivity.steps.summary import (
    BestRun,
    SensitivitySummary,
    summarize_analysis,
)

_CATCHMENT_SAMPLE_COUNT = 1_000  # the default, as its runs are slower than a lumped model's


@dataclass(frozen=True)
class MonteCarloInputs:
    experiment: Experiment
    plan: SamplingPlan
    outlines: gpd.GeoSeries | None = None


def load_inputs(settings: SensitivitySettings, context: Context) -> MonteCarloInputs | Runs:
    """A built-in model to run, or the completed runs of an external one."""
    if settings.model == "catchment":
        experiment, outlines = load_catchment_experiment(settings, context)
        plan = plan_sampling(experiment.ranges, settings, _CATCHMENT_SAMPLE_COUNT)
        return MonteCarloInputs(experiment, plan, outlines)
    if settings.model:
        experiment = load_lumped_experiment(settings, context)
        return MonteCarloInputs(experiment, plan_sampling(experiment.ranges, settings))
    assert settings.runs and settings.target
    x, y = read_runs(settings.runs, settings.target, settings.exclude, context.progress.warn)
    runs = arrange_runs(x, y, settings.seed)
    _validate_runs(runs, settings.target, settings.runs, context.progress.warn)
    context.add_note("runs", f"{y.count():,} runs of {x.shape[1]} parameters.")
    return runs


def run(
    settings: SensitivitySettings, inputs: MonteCarloInputs | Runs, context: Context
) -> Result[SensitivitySummary]:
    if isinstance(inputs, Runs):
        analysis = _analyse_runs(inputs, settings, context)
        return _build_result(analysis, "Parameter sensitivity", str(settings.target))

    experiment, target = inputs.experiment, inputs.experiment.objective.name
    runs = _run_monte_carlo(inputs, settings, context)
    analysis = _analyse_runs(runs, settings, context)
    result = _build_result(analysis, f"Parameter sensitivity of {experiment.model_title}", target)

    parameters, score = runs.find_best_run()
    best_run = BestRun(
        score=score, parameters=dict(zip(experiment.ranges, parameters, strict=True))
    )
    layers = []
    if inputs.outlines is not None:
        layers.append(write_subbasin_layer(context.output_directory, inputs.outlines, analysis))
    return Result(
        result.summary.update(best_run=best_run, layers=layers),
        [*result.sections, build_best_run_section(experiment, parameters, score)],
    )


def _run_monte_carlo(
    inputs: MonteCarloInputs, settings: SensitivitySettings, context: Context
) -> Runs:
    """Run the model at every point of the design, and write ranges.csv and runs.csv."""
    experiment, progress = inputs.experiment, context.progress
    progress.start_stage(f"Running {experiment.model_title} {inputs.plan.run_count:,} times", 0.3)
    design = inputs.plan.sample_design()
    tasks = split_tasks(design)
    scores = progress.track(context.map_tasks(experiment.evaluate_objective, tasks), len(tasks))
    runs = Runs(
        list(experiment.ranges), design, np.concatenate(list(scores)).reshape(design.shape[:2])
    )
    source, target = settings.forcing or settings.rain, experiment.objective.name
    assert source
    _validate_runs(runs, target, source, progress.warn)
    x, y = runs.get_matrix_a()
    table = pd.DataFrame(x, columns=runs.parameter_names).assign(**{target: y})
    write_csv(context.output_directory / "runs.csv", table)
    write_ranges(context.output_directory / "ranges.csv", experiment.ranges)
    return runs


def _validate_runs(runs: Runs, target: str, source: Source, warn: Warn) -> None:
    _, y = runs.get_matrix_a()
    if y.size < MIN_SAMPLE_COUNT:
        raise source.make_error(
            f"only {y.size} samples have a result, and {MIN_SAMPLE_COUNT} are required.",
            "Give more runs.",
        )
    if not np.ptp(y):
        raise InputError(
            f"'{target}' is the same in every run, so no parameter affects it.",
            "Check the column.",
            path=source.path,
            setting="target" if source.setting == "runs" else source.setting,
        )
    if runs.failure_count:
        warn(
            source.make_warning(
                f"{runs.failure_count:,} of {runs.y.size:,} runs failed or are missing, and are "
                "excluded.",
                "Check whether they lie in one region of the parameter space; if so, the indices "
                "do not apply there.",
            )
        )


def _analyse_runs(runs: Runs, settings: SensitivitySettings, context: Context) -> Analysis:
    """Compute the measures, write indices.csv, and warn of any that cannot be relied on."""
    progress = context.progress
    progress.start_stage("Fitting the metamodels", 0.9)
    analysis = analyse_runs(
        runs,
        settings.seed,
        with_checks=not settings.no_checks,
        mapper=lambda function, tasks: progress.track_estimated(map_parallel(function, tasks), 8),
    )
    table = analysis.tabulate_measures().reset_index(names="name")
    write_csv(context.output_directory / "indices.csv", table)
    if not analysis.surrogate.is_faithful:
        progress.warn(
            InputWarning(
                f"No metamodel is faithful: the best has an R² of {analysis.surrogate.r2:.2f} on "
                "held-out runs.",
                t"Give more {cite_flag('samples')}." if settings.model else "Give more runs.",
                setting="samples" if settings.model else "runs",
            )
        )
    if analysis.dependent_parameters:
        progress.warn(
            InputWarning(
                f"The inputs are dependent ({', '.join(analysis.dependent_parameters)}), so the "
                "figures are not Sobol' indices.",
                "Sample the parameters independently.",
                setting="samples" if settings.model else "runs",
            )
        )
    return analysis


def _build_result(analysis: Analysis, title: str, target: str) -> Result[SensitivitySummary]:
    sections = [
        build_indices_section(analysis, target),
        build_effects_section(analysis, target),
        build_checks_section(analysis, target),
    ]
    return Result(summarize_analysis(analysis, title, target), sections)
