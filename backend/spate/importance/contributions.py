"""Additive contributions of each feature to a model's margin, row by row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy import shap  # takes seconds

from spate.compute import Array, kernel
from spate.learning.model import AdditiveModel


@dataclass(frozen=True)
class ContributionExplainer:
    """The contributions for a row add up to its margin minus `baseline`."""

    model: AdditiveModel
    training: Array

    @cached_property
    def baseline(self) -> float:
        trees = self.model.trees
        expected = self._node_means[trees.roots].sum() if trees else 0
        return float(self.model.intercept + self._ramp_means.sum() + expected)

    def compute_shap(self, x: Array) -> Array:
        """SHAP values: TreeSHAP for the trees (Lundberg et al. 2020), each ramp minus its mean."""
        if (trees := self.model.trees) is None:
            return self._compute_ramp_contributions(x)
        tree_starts = trees.roots[1:]
        columns = {
            "children_left": trees.left,
            "children_right": trees.right,
            "children_default": trees.left,
            "features": trees.feature,
            "thresholds": trees.threshold,
            "values": self._node_means[:, None],
            "node_sample_weight": trees.weight,
        }
        tree_arrays = zip(
            *(np.split(column, tree_starts) for column in columns.values()), strict=True
        )
        explainer = shap.TreeExplainer(
            {"trees": [dict(zip(columns, arrays, strict=True)) for arrays in tree_arrays]}
        )
        return self._compute_ramp_contributions(x) + explainer.shap_values(
            x.astype(float), check_additivity=False
        )

    def compute_path_contributions(self, x: Array) -> Array:
        """A fast approximation of SHAP: each split on a row's path adds its change in the mean."""
        out = self._compute_ramp_contributions(x)
        if (trees := self.model.trees) is not None:
            nodes = trees.left, trees.right, trees.feature, trees.threshold, self._node_means
            _add_path_contributions(np.ascontiguousarray(x), trees.roots, *nodes, out)
        return out

    def _compute_ramp_contributions(self, x: Array) -> Array:
        ramps = self.model.ramps
        return ramps.compute_terms(x) - self._ramp_means if ramps else np.zeros(x.shape)

    @cached_property
    def _ramp_means(self) -> Array:
        ramps = self.model.ramps
        return ramps.compute_terms(self.training).mean(axis=0) if ramps else np.zeros(1)

    @cached_property
    def _node_means(self) -> Array:
        """The mean leaf value below each node."""
        trees = self.model.trees
        assert trees is not None
        roots = np.repeat(trees.roots, trees.sizes)
        return _compute_node_means(roots, trees.left, trees.right, trees.value, trees.weight)


@kernel
def _compute_node_means(
    root: Array, left: Array, right: Array, value: Array, weight: Array
) -> Array:
    mean = value.copy()
    for node in range(value.size - 1, -1, -1):
        if left[node] >= 0:
            left_child, right_child = root[node] + left[node], root[node] + right[node]
            mean[node] = (
                weight[left_child] * mean[left_child] + weight[right_child] * mean[right_child]
            ) / (weight[left_child] + weight[right_child])
    return mean


@kernel
def _add_path_contributions(
    x: Array,
    roots: Array,
    left: Array,
    right: Array,
    feature: Array,
    threshold: Array,
    mean: Array,
    out: Array,
) -> None:
    for start in range(0, len(x), 256):  # rows and one tree stay in the CPU cache
        for root in roots:
            for row in range(start, min(start + 256, len(x))):
                node = root
                while left[node] >= 0:
                    goes_left = x[row, feature[node]] <= threshold[node]
                    child = root + (left[node] if goes_left else right[node])
                    out[row, feature[node]] += mean[child] - mean[node]
                    node = child
