"""What each method of `spate map` is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spate.compute import Array, Mapper
from spate.learning.model import AdditiveModel
from spate.report.maps.summary import MethodFigures
from spate.report.page import Section
from spate.susceptibility.capture import TestArea
from spate.susceptibility.model import SusceptibilityModel
from spate.susceptibility.sampling import Samples
from spate.susceptibility.validation import CrossValidationResult, Scorer
from spate.workflows.maps.steps.feature_selection import TrainingFeatures
from spate.workflows.maps.steps.features import AreaSample
from spate.workflows.maps.steps.outputs import RasterOutput
from spate.workflows.maps.steps.rasters import WrittenRasters
from spate.workflows.maps.steps.training_cells import TrainingCells


@dataclass(frozen=True)
class TrainingData:
    cells: TrainingCells
    features: TrainingFeatures
    samples: Samples
    test_area: TestArea
    area_sample: AreaSample
    terrain: AdditiveModel
    mapper: Mapper

    @property
    def learner_columns(self) -> Array:
        return np.arange(self.features.learner_count)


@dataclass(frozen=True)
class MethodReport:
    figures: MethodFigures
    sections: list[Section]
    pictured_factors: set[str]


@dataclass(frozen=True)
class ValidationInputs:
    cross_validation: CrossValidationResult  # on the test samples
    refit: Callable[[Samples], Scorer]
    random_split_model: Scorer | None = None  # where the method has fitted one already
    fold_breaks: list[Array] | None = None  # where the floods set the breaks


@dataclass(frozen=True)
class FittedMap:
    model: SusceptibilityModel
    scheme: str  # of the model's breaks
    build_report: Callable[[WrittenRasters], MethodReport]
    validation: ValidationInputs | None = None
    # The method's own rasters, for the final breaks and their scheme.
    define_rasters: Callable[[Array, str], dict[str, RasterOutput]] = lambda breaks, scheme: {}
