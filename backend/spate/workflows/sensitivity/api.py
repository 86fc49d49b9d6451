"""`spate.sensitivity_of`: the sensitivity analysis of a Python function."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from spate.compute import Array
from spate.errors import InputError
from spate.io.tables.parameter_tables import validate_ranges
from spate.io.tables.writer import write_csv
from spate.progress import Listener
from spate.settings import SensitivitySettings
from spate.workflows.protocol import Context
from spate.workflows.runner import Run, run_prepared
from spate.workflows.sensitivity.steps.sampling import (
    RESULT_COLUMN,
    plan_sampling,
    reject_reserved_names,
)


def sensitivity_of(
    function: Callable[[Array], float],
    ranges: Mapping[str, tuple[float, float]],
    out: str | Path,
    listener: Listener | None = None,
    **options: int | bool,
) -> Run:
    """Analyse `function`, which takes an array of parameters in the order of `ranges`.

    `function` returns NaN for a failed run. The options are samples, no_sobol, no_checks and seed.
    """
    ranges, make_error = dict(ranges), partial(InputError, setting="ranges")
    validate_ranges(ranges, make_error)
    reject_reserved_names(ranges, make_error)

    def write_runs(context: Context) -> SensitivitySettings:
        path = context.output_directory / "runs.csv"
        settings = SensitivitySettings.parse({"runs": path, "target": RESULT_COLUMN, **options})
        table = plan_sampling(ranges, settings).tabulate_design()
        context.progress.start_stage("Running the model", 0.02)
        parameter_sets = table[list(ranges)].to_numpy().copy()  # writable, with contiguous rows
        table[RESULT_COLUMN] = [float(function(parameters)) for parameters in parameter_sets]
        write_csv(path, table)
        return settings

    return run_prepared(write_runs, out, listener)
