"""Conversion of scikit-learn's trees to plain arrays: the only use of its private attributes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spate.compute import Array
from spate.learning.trees import TreeEnsemble, concatenate_fields


def convert_boosted_trees(booster: Any) -> tuple[TreeEnsemble, Array]:
    """The trees of a fitted `HistGradientBoosting*` estimator, and the gain at each node."""
    trees = [predictor.nodes for [predictor] in booster._predictors]
    nodes = np.concatenate(trees)
    left, right, feature = (
        np.where(nodes["is_leaf"], -1, nodes[field].astype(int))
        for field in ("left", "right", "feature_idx")
    )
    threshold, value, weight = (
        nodes[field].astype(float) for field in ("num_threshold", "value", "count")
    )
    sizes = np.array([tree.size for tree in trees])
    return TreeEnsemble(sizes, left, right, feature, threshold, value, weight), nodes["gain"]


def get_baseline_prediction(booster: Any) -> float:
    """The constant to which a `HistGradientBoosting*` estimator adds its trees."""
    return booster._baseline_prediction.item()


def convert_averaged_trees(estimators: Sequence[Any]) -> TreeEnsemble:
    """The mean of fitted decision trees: of the target, or of the last class's probability."""
    return concatenate_fields(
        [
            TreeEnsemble(
                sizes=np.array([tree.node_count]),
                left=tree.children_left,
                right=tree.children_right,
                feature=np.maximum(tree.feature, -1),
                threshold=tree.threshold,
                value=tree.value[:, 0, -1] / len(estimators),
                weight=tree.weighted_n_node_samples,
            )
            for tree in (estimator.tree_ for estimator in estimators)
        ]
    )
