"""Everything that is needed to score new cells: what a run saves as its model."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from spate.compute import Array
from spate.importance.contributions import ContributionExplainer
from spate.learning.model import AdditiveModel, ModelBatch
from spate.susceptibility.applicability import Applicability
from spate.susceptibility.evidence import EvidenceMap
from spate.susceptibility.fallback import TerrainFallback
from spate.susceptibility.features import Feature, group_columns

TERRAIN_PRESET = "terrain"
EVIDENCE = "evidence"  # the name of the feature that `EvidenceMap` supplies


@dataclass(frozen=True)
class SusceptibilityModel:
    preset: str
    features: list[Feature]
    estimator: AdditiveModel
    training: Array
    breaks: Array
    stream_area: float
    cell_size: float
    refits: list[AdditiveModel] = field(default_factory=list)  # whose spread is the uncertainty
    applicability: Applicability | None = None
    evidence: EvidenceMap | None = None
    fallback: TerrainFallback | None = None

    @property
    def is_terrain_only(self) -> bool:
        return self.preset == TERRAIN_PRESET

    @cached_property
    def evidence_column(self) -> int:
        return [feature.factor for feature in self.features].index(EVIDENCE)

    @cached_property
    def required_columns(self) -> Array:
        """The columns that the score, its uncertainty and the applicability read."""
        columns = [estimator.used_columns for estimator in (self.estimator, *self.refits)]
        if self.applicability:
            columns += [self.applicability.used_columns, *self._category_columns]
        if self.evidence:
            columns.append(np.array([self.evidence_column]))
        if self.fallback:
            columns.append(self.fallback.terrain.used_columns)
        return np.unique(np.concatenate(columns))

    @cached_property
    def explainer(self) -> ContributionExplainer:
        return ContributionExplainer(self.estimator, self.training)

    @cached_property
    def theme_columns(self) -> dict[str, Array]:
        return group_columns(self.features, "theme", self.estimator.used_columns)

    def predict(self, x: Array) -> Array:
        scores = self.estimator.predict(x)
        return self.fallback.adjust_scores(scores, x) if self.fallback else scores

    def classify_evidence(self, x: Array) -> Array:
        """The evidence, rounded to 0, `NEAR_RECORDS` or `SURVEYED`."""
        return np.zeros(len(x)) if self.is_terrain_only else np.rint(x[:, self.evidence_column])

    def compute_uncertainty(self, x: Array) -> Array:
        """The standard deviation of the refitted models' scores."""
        return self._refit_batch.predict(x).std(axis=0, ddof=1)

    def is_applicable(self, x: Array) -> Array:
        """Ground far from the records is outside, as is a category that no sample had."""
        assert self.applicability is not None
        inside = self.classify_evidence(x) > 0 if self.evidence else np.ones(len(x), bool)
        inside[inside] = self.applicability.contains(x if inside.all() else x[inside])
        for columns in self._category_columns:
            inside &= x[:, columns].any(axis=1)
        return inside

    def find_main_driver(self, contributions: Array) -> Array:
        """For each row, the number from 1 of the theme with the largest absolute contribution."""
        totals = [contributions[:, columns].sum(axis=1) for columns in self.theme_columns.values()]
        return np.abs(totals).argmax(axis=0) + 1

    @cached_property
    def _refit_batch(self) -> ModelBatch:
        return ModelBatch(self.refits)

    @cached_property
    def _category_columns(self) -> list[Array]:
        columns = [k for k, feature in enumerate(self.features) if feature.category is not None]
        return list(group_columns(self.features, "factor", columns).values())
