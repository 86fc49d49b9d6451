"""The runs of a model, arranged in the blocks of their design."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.sensitivity.sobol import get_block_size, is_radial_design

MIN_SAMPLE_COUNT = 50


@dataclass(frozen=True)
class Runs:
    parameter_names: list[str]
    x: Array  # by sample, row of the block and parameter
    y: Array  # by sample and row of the block; NaN where a run failed

    @property
    def block_size(self) -> int:
        return self.y.shape[1]

    @property
    def is_radial(self) -> bool:
        return self.block_size > 1

    @property
    def failure_count(self) -> int:
        return int(np.isnan(self.y).sum())

    def get_matrix_a(self) -> tuple[Array, Array]:
        """The parameters and the results of the successful runs of matrix A."""
        success_mask = np.isfinite(self.y[:, 0])
        return self.x[success_mask, 0], self.y[success_mask, 0]

    def get_complete_blocks(self) -> Array:
        """The results of the Sobol' blocks in which no run failed."""
        return self.y[np.isfinite(self.y).all(axis=1) & self.is_radial]

    def find_best_run(self) -> tuple[Array, float]:
        """The parameters and the result of the run with the highest result."""
        index = np.unravel_index(np.nanargmax(self.y), self.y.shape)
        return self.x[index], float(self.y[index])


def arrange_runs(x: pd.DataFrame, y: pd.Series, seed: int) -> Runs:
    """From parameters and results that are indexed by run number, starting at 1 or 0.

    A Sobol' design is recognised by its values. Any other table is shuffled, in a way that does
    not depend on its row order, so that its last rows can be held out.
    """
    block_size = get_block_size(x.shape[1])
    for first_number in (1, 0):
        run_count = min(x.index[-1] + 1 - first_number, 2 * len(x))
        numbers = first_number + np.arange(math.ceil(run_count / block_size) * block_size)
        if is_radial_design(values := x.reindex(numbers).to_numpy()):
            return Runs(
                list(x),
                values.reshape(-1, block_size, x.shape[1]),
                y.reindex(numbers).to_numpy().reshape(-1, block_size),
            )
    order = np.lexsort(x.to_numpy().T)[np.random.default_rng(seed).permutation(len(x))]
    return Runs(list(x), x.to_numpy()[order, None], y.to_numpy()[order, None])
