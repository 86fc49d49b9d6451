"""Class breaks that capture set shares of floods, estimated from held-out floods."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit, ndtr

from spate.compute import Array
from spate.susceptibility.classes import compute_quantile_breaks
from spate.susceptibility.sampling import count_sites
from spate.susceptibility.validation import CrossValidationResult, Scorer

# The prior is worth this many flood sites. Under it, the top share `a` of the area holds the share
# 1 - (1 - a)^5 of the floods, as on a mediocre map.
_PRIOR_SITE_COUNT, _PRIOR_EXPONENT = 10, 5
_RANK_GRID = np.r_[0, expit(np.linspace(-9, 9, 361)), 1]


@dataclass(frozen=True)
class TestArea:
    """Random cells of the ground on which a map is tested."""

    x: Array
    cell_areas: Array

    def compute_ranks(self, scorer: Scorer, scores: Array) -> Array:
        """The share of this area that scores higher than each of `scores`; a tie counts half."""
        area_scores = scorer.predict(self.x)
        order = np.argsort(area_scores)
        below = np.r_[0, self.cell_areas[order].cumsum()] / self.cell_areas.sum()
        left, right = (area_scores[order].searchsorted(scores, side) for side in ("left", "right"))
        return (1 - (below[left] + below[right]) / 2).clip(0, 1)

    def compute_breaks(self, scorer: Scorer, area_shares: Array) -> Array:
        return compute_quantile_breaks(scorer.predict(self.x), self.cell_areas, area_shares)


@dataclass(frozen=True)
class FloodRanks:
    """For each held-out flood, the share of the test area that its fold's model puts above it."""

    ranks: Array
    fold_ids: Array
    xy: Array

    @classmethod
    def from_cross_validation(cls, result: CrossValidationResult, area: TestArea) -> Self:
        is_flood = result.samples.y == 1
        scores, fold_ids = result.scores[is_flood], result.fold_ids[is_flood]
        ranks = np.empty(scores.size)
        for fold, model in enumerate(result.models):
            ranks[fold_ids == fold] = area.compute_ranks(model, scores[fold_ids == fold])
        return cls(ranks, fold_ids, result.samples.xy[is_flood])

    def without_fold(self, fold: int) -> FloodRanks:
        rows = self.fold_ids != fold
        return FloodRanks(self.ranks[rows], self.fold_ids[rows], self.xy[rows])

    def estimate_area_shares(self, capture: Array) -> Array:
        """The share of the area for each class, from Very low up.

        `capture` holds the shares of floods in the top class, the top two, and so on. A few floods
        say little about the last hundredth, so their smoothed distribution is mixed with a prior.
        """
        site_count = count_sites(self.xy)
        bandwidth = max(site_count, 1) ** -0.2
        offsets = logit(_RANK_GRID)[:, None] - logit(self.ranks.clip(1e-4, 1 - 1e-4))
        observed = ndtr(offsets / bandwidth).sum(axis=1) / max(self.ranks.size, 1)
        prior = 1 - (1 - _RANK_GRID) ** _PRIOR_EXPONENT
        captured = np.average([observed, prior], axis=0, weights=[site_count, _PRIOR_SITE_COUNT])
        return np.diff(np.r_[0, np.interp(capture, captured, _RANK_GRID), 1])[::-1]
