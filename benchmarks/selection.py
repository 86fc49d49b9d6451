"""A forest's selection curve against scikit-learn's, on 1,281 simulated rows of 66 features."""

from functools import partial

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

from common import time_function
from spate.compute import map_parallel
from spate.learning.folds import make_random_folds
from spate.learning.learners import fit_forest
from spate.learning.selection import THRESHOLD_COUNT, compute_threshold_curve
from spate.susceptibility.published import FULL_BUDGET

x, y = make_classification(1_281, 66, n_informative=10, n_redundant=6, flip_y=0.1, random_state=0)
x, folds = x.astype(np.float32), make_random_folds(y, FULL_BUDGET.folds, 0)
importance = fit_forest(x, y, 0, trees=FULL_BUDGET.trees).importance


def cross_validate_accuracy(columns):
    model = RandomForestClassifier(FULL_BUDGET.trees, random_state=0)
    return cross_val_score(model, x[:, columns], y, cv=folds, n_jobs=-1)


def search_with_scikit_learn():
    thresholds = np.linspace(0, importance.max(), THRESHOLD_COUNT)
    return max(
        (cross_validate_accuracy(importance >= threshold) for threshold in thresholds), key=np.mean
    )


peer_accuracies, peer_seconds = time_function(search_with_scikit_learn, 1)
learner = partial(fit_forest, trees=FULL_BUDGET.fold_trees)
(_, selected), seconds = time_function(
    lambda: compute_threshold_curve(learner, importance, x, y, folds, 0, map_parallel)
)
accuracy = cross_validate_accuracy(selected.columns).mean()
standard_error = peer_accuracies.std(ddof=1) / np.sqrt(peer_accuracies.size)
assert accuracy >= peer_accuracies.mean() - standard_error
print(
    f"Selection curve: scikit-learn {peer_seconds:.0f} s, Spate {seconds:.1f} s: "
    f"{peer_seconds / seconds:.0f}x. Accuracy {peer_accuracies.mean():.3f} ± {standard_error:.3f}, "
    f"and {accuracy:.3f} with Spate's {selected.columns.size} features"
)
