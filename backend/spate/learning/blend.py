"""A blend of three kinds of learner, each with its own features, weighted by skill."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from spate.compute import Array, Mapper
from spate.learning.folds import make_spatial_folds
from spate.learning.learners import (
    FitResult,
    Learner,
    fit_boosting,
    fit_columns,
    fit_extra_trees,
    fit_rank_logistic,
)
from spate.learning.metrics import compute_auc
from spate.learning.model import AdditiveModel, combine_models
from spate.learning.selection import select_features_by_probes

_VOTE_SPAN = 8  # a forest's vote from 0 to 1 counts as log-odds from -4 to 4
_SELECTION_TREE_COUNT, _MIN_TREE_COUNT = 50, 25


@dataclass(frozen=True)
class BlendMember:
    name: str
    weight: float
    columns: Array


@dataclass(frozen=True)
class Blend:
    model: AdditiveModel
    members: list[BlendMember]
    importance: Array


def fit_blend(
    x: Array, y: Array, xy: Array, columns: Array, seed: int, tree_count: int, mapper: Mapper = map
) -> Blend:
    """Each member selects from `columns`. Its weight is inverse to 1 - AUC on spatial folds."""
    splits = make_spatial_folds(xy, y, 3, seed).splits
    test_labels = y[np.concatenate([np.array([], int), *(test for _, test in splits)])]
    selectors, testers, learners = map(
        _create_learners, (_SELECTION_TREE_COUNT, _MIN_TREE_COUNT, tree_count)
    )

    def fit_member(name: str) -> tuple[Array, FitResult, float]:
        selected = columns[select_features_by_probes(selectors[name], x[:, columns], y, seed)]
        scores = [
            fit_columns(testers[name], x[train], y[train], selected, seed).model.predict(x[test])
            for train, test in splits
        ]
        error = 0.5
        if len(set(test_labels)) == 2:
            error = 1 - compute_auc(test_labels, np.concatenate(scores))
        return selected, fit_columns(learners[name], x, y, selected, seed), error

    selections, fits, errors = zip(*mapper(fit_member, learners), strict=True)
    weights = 1 / (np.array(errors) + 0.001)
    weights /= weights.sum()
    is_vote = np.array([not fit.model.log_odds for fit in fits])
    scaled = weights * np.where(is_vote, _VOTE_SPAN, 1)
    return Blend(
        combine_models([fit.model for fit in fits], list(scaled), -scaled[is_vote].sum() / 2),
        [BlendMember(*values) for values in zip(learners, weights, selections, strict=True)],
        weights @ [fit.importance / (fit.importance.sum() or 1) for fit in fits],
    )


def average_blends(blends: Sequence[Blend]) -> Blend:
    """The mean of their log-odds. A member has every column that it selected in any of them."""
    members = [
        BlendMember(
            copies[0].name,
            float(np.mean([member.weight for member in copies])),
            reduce(np.union1d, (member.columns for member in copies)),
        )
        for copies in zip(*(blend.members for blend in blends), strict=True)
    ]
    model = combine_models([blend.model for blend in blends], [1 / len(blends)] * len(blends), 0)
    return Blend(model, members, np.mean([blend.importance for blend in blends], axis=0))


def _create_learners(tree_count: int) -> dict[str, Learner]:
    return {
        "Logistic regression": fit_rank_logistic,
        "Extra trees": partial(fit_extra_trees, trees=tree_count),
        "Gradient boosting": partial(fit_boosting, trees=max(tree_count * 3 // 4, _MIN_TREE_COUNT)),
    }
