"""The design that a command's settings describe, and its table of runs."""

from dataclasses import dataclass

import pandas as pd

from spate.compute import Array
from spate.errors import InputError, cite_flag
from spate.io.tables.parameter_tables import ErrorFactory
from spate.sensitivity import sobol
from spate.sensitivity.sobol import Ranges
from spate.settings.sensitivity import SamplingSettings

DEFAULT_SAMPLE_COUNT = 10_000
RUN_COLUMN, RESULT_COLUMN = "run", "result"
_MAX_VALUE_COUNT = 300_000_000


@dataclass(frozen=True)
class SamplingPlan:
    ranges: Ranges
    sample_count: int
    seed: int
    radial: bool

    @property
    def run_count(self) -> int:
        return self.sample_count * (sobol.get_block_size(len(self.ranges)) if self.radial else 1)

    def describe_size(self) -> str:
        return f"{self.run_count:,} runs of {len(self.ranges)} parameters."

    def sample_design(self) -> Array:
        return sobol.sample_design(self.ranges, self.sample_count, self.seed, self.radial)

    def tabulate_design(self) -> pd.DataFrame:
        """A row for each run, with its number, from 1, and its parameters."""
        parameter_sets = self.sample_design().reshape(-1, len(self.ranges))
        table = pd.DataFrame(parameter_sets, range(1, self.run_count + 1), list(self.ranges))
        return table.reset_index(names=RUN_COLUMN)


def plan_sampling(
    ranges: Ranges, settings: SamplingSettings, default_sample_count: int = DEFAULT_SAMPLE_COUNT
) -> SamplingPlan:
    sample_count = settings.samples or default_sample_count
    plan = SamplingPlan(ranges, sample_count, settings.seed, radial=not settings.no_sobol)
    if plan.run_count * len(ranges) > _MAX_VALUE_COUNT:
        raise InputError(
            f"{sample_count:,} samples of {len(ranges)} parameters make too large a design: "
            f"the limit is {_MAX_VALUE_COUNT:,} values.",
            t"Give fewer {cite_flag('samples')}, or {cite_flag('no_sobol')}.",
            setting="samples",
        )
    return plan


def reject_reserved_names(ranges: Ranges, make_error: ErrorFactory) -> None:
    for name in (RUN_COLUMN, RESULT_COLUMN):
        if name in ranges:
            raise make_error(f"the parameter name '{name}' is reserved.", "Rename the parameter.")
