"""The feature matrix of any cells of a study area."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spate.compute import Array, map_parallel
from spate.susceptibility.features import Feature, build_feature_matrix
from spate.susceptibility.sampling import sample_cells
from spate.susceptibility.validation import Scorer
from spate.terrain.cells import Cells, Factor
from spate.workflows.maps.steps.study_area import StudyArea

_AREA_SAMPLE_SIZE = 100_000
_BATCH_SIZE = 8192


@dataclass(frozen=True)
class AreaSample:
    """Random cells that represent an area."""

    cells: Cells
    x: Array
    cell_areas: Array  # km²

    def predict(self, scorer: Scorer) -> Array:
        batches = np.array_split(self.x, -(-len(self.x) // _BATCH_SIZE))
        return np.concatenate(list(map_parallel(scorer.predict, batches)))


@dataclass(frozen=True)
class FeatureSource:
    area: StudyArea
    factors: dict[str, Factor]
    features: list[Feature]

    def build_matrix(self, cells: Cells, columns: Iterable[int] | None = None) -> Array:
        return build_feature_matrix(self.features, self.factors, cells, columns)

    def sample_area(
        self,
        columns: Iterable[int] | None = None,
        mask: Array | None = None,
        size: int = _AREA_SAMPLE_SIZE,
    ) -> AreaSample:
        """Cells of `mask`, by default the whole map. They do not depend on the run's seed."""
        candidates = np.flatnonzero(self.area.valid_mask if mask is None else mask)
        index = sample_cells(candidates, size, np.random.default_rng(0))
        cells = self.area.get_cells(index)
        x = self.build_matrix(cells, columns)
        return AreaSample(cells, x, self.area.spacing.area[cells.rows])
