"""Every sensitivity measure of a set of runs, and the conclusions that they support."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from spate.compute import Mapper
from spate.sensitivity.convergence import measure_convergence
from spate.sensitivity.independence import find_dependent_columns
from spate.sensitivity.metamodels import (
    METAMODEL_KINDS,
    Metamodel,
    fit_metamodel,
    select_most_faithful,
)
from spate.sensitivity.regression import compute_beta_squared
from spate.sensitivity.runs import Runs
from spate.sensitivity.sanity_check import SanityCheck, run_sanity_checks
from spate.sensitivity.sobol import estimate_indices

NEGLIGIBLE_INDEX = 0.01
_MIN_BLOCK_COUNT = 25


@dataclass(frozen=True)
class Analysis:
    runs: Runs
    metamodels: list[Metamodel]
    measures: dict[str, pd.DataFrame]  # by column of indices.csv, with a row for each parameter
    dependent_parameters: list[str]
    sanity_checks: list[SanityCheck]
    convergence: pd.DataFrame | None

    @property
    def surrogate(self) -> Metamodel:
        return select_most_faithful(self.metamodels)

    @property
    def has_sobol_indices(self) -> bool:
        return "total_sobol" in self.measures

    @property
    def is_reliable(self) -> bool:
        return self.has_sobol_indices or self.surrogate.is_faithful

    @cached_property
    def total_indices(self) -> pd.DataFrame:
        """Sobol's or else the surrogate's, in descending order; NaN if neither is usable."""
        table = self.measures["total_sobol" if self.has_sobol_indices else "total_surrogate"]
        return table.sort_values("importance", ascending=False, kind="stable")

    def list_fixable_parameters(self) -> list[str]:
        """The parameters whose total index is negligible at the upper end of its interval."""
        if self.dependent_parameters or not self.is_reliable:
            return []
        return list(self.total_indices.index[self.total_indices["high"] < NEGLIGIBLE_INDEX])

    def compute_surrogate_error(self) -> float:
        """The largest absolute difference between a surrogate's and a Sobol' total index."""
        differences = self.measures["total_sobol"] - self.measures["total_surrogate"]
        return float(differences["importance"].abs().max())

    def tabulate_measures(self) -> pd.DataFrame:
        """Every measure and its interval, by parameter, in the order of `total_indices`."""
        suffixes = {"importance": "", "low": "_low", "high": "_high"}
        columns = {
            name + suffix: table[column]
            for column, suffix in suffixes.items()
            for name, table in self.measures.items()
        }
        return pd.DataFrame(columns).loc[self.total_indices.index]


def analyse_runs(runs: Runs, seed: int, with_checks: bool, mapper: Mapper = map) -> Analysis:
    (x, y), blocks = runs.get_matrix_a(), runs.get_complete_blocks()
    metamodels = list(mapper(lambda kind: fit_metamodel(kind, x, y, seed), METAMODEL_KINDS))
    surrogate = select_most_faithful(metamodels)
    measures = {"total_surrogate": surrogate.total_indices * (1 if surrogate.is_usable else np.nan)}
    sobol_blocks = blocks if len(blocks) >= _MIN_BLOCK_COUNT else None
    if sobol_blocks is not None:
        first_order, total = estimate_indices(sobol_blocks, seed)
        measures |= {"total_sobol": total, "first_sobol": first_order}
    for metamodel in metamodels:
        measures |= {
            f"total_{metamodel.kind}": metamodel.total_indices,
            f"pvi_{metamodel.kind}": metamodel.pvi,
            f"shap_{metamodel.kind}": metamodel.mean_abs_shap,
        }
    measures["beta2"] = compute_beta_squared(x, y, seed)
    dependent_columns = [] if runs.is_radial else find_dependent_columns(x, seed).tolist()
    sanity_checks, convergence = [], None
    if with_checks:
        sanity_checks = run_sanity_checks(metamodels, x, y, seed, mapper)
        convergence = measure_convergence(surrogate, x, y, sobol_blocks, seed, mapper)
    return Analysis(
        runs=runs,
        metamodels=metamodels,
        measures={name: table.set_axis(runs.parameter_names) for name, table in measures.items()},
        dependent_parameters=[runs.parameter_names[column] for column in dependent_columns],
        sanity_checks=sanity_checks,
        convergence=convergence,
    )
