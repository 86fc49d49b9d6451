"""The sanity check of the metamodel paper: do other sizes and seeds give the same ranking?"""

from dataclasses import dataclass
from itertools import combinations, product
from typing import Literal

import numpy as np
import pandas as pd

from spate.compute import Array, Mapper
from spate.sensitivity.metamodels import DEFAULT_SIZE, Metamodel, MetamodelKind, fit_metamodel

# The size of a metamodel and the offset of its seed. The first is the default metamodel.
CONFIGURATIONS = ((DEFAULT_SIZE, 0), (150, 0), (200, 0), (DEFAULT_SIZE, 1), (DEFAULT_SIZE, 2))
_NONLINEAR_KINDS: tuple[MetamodelKind, ...] = ("trees", "network")


@dataclass(frozen=True)
class SanityCheck:
    kind: MetamodelKind
    measure: Literal["pvi", "mean_shap"]
    importances: Array  # by configuration and parameter

    def compute_rank_correlation(self, method: Literal["kendall", "spearman"]) -> float:
        """The mean over all pairs of configurations."""
        if self.importances.shape[1] < 2:
            return 1
        pairs = combinations(map(pd.Series, self.importances), 2)
        correlations = [first.corr(second, method) for first, second in pairs]
        return float(np.nan_to_num(correlations, nan=1).mean())


def run_sanity_checks(
    default_metamodels: list[Metamodel], x: Array, y: Array, seed: int, mapper: Mapper
) -> list[SanityCheck]:
    """One check for each nonlinear kind of metamodel and each measure."""

    def refit_metamodel(task: tuple[MetamodelKind, tuple[int, int]]) -> Metamodel:
        kind, (size, seed_offset) = task
        return fit_metamodel(kind, x, y, seed + seed_offset, size)

    tasks = list(product(_NONLINEAR_KINDS, CONFIGURATIONS[1:]))
    metamodels = [*default_metamodels, *mapper(refit_metamodel, tasks)]
    checks = []
    for kind in _NONLINEAR_KINDS:
        fits = [metamodel for metamodel in metamodels if metamodel.kind == kind]
        pvi = np.array([fit.pvi["importance"] for fit in fits])
        mean_abs_shap = np.array([fit.mean_abs_shap["importance"] for fit in fits])
        checks += [SanityCheck(kind, "pvi", pvi), SanityCheck(kind, "mean_shap", mean_abs_shap)]
    return checks
