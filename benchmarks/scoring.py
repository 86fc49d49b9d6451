"""Forest scoring against scikit-learn, both on all cores, on simulated rows."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from common import time_function
from spate.compute import map_parallel
from spate.learning.model import AdditiveModel
from spate.learning.sklearn_adapter import convert_averaged_trees

CELL_COUNT, FEATURE_COUNT, BATCH_SIZE = 200_000, 19, 8192


def compare_scoring(row_count):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(row_count, FEATURE_COUNT)).astype(np.float32)
    y = x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(0, 0.6, row_count) > 0
    x[-20:] = x[:20]  # duplicate rows make impure leaves
    forest = RandomForestClassifier(500, n_jobs=-1, random_state=0).fit(x, y)
    model = AdditiveModel(trees=convert_averaged_trees(forest.estimators_), log_odds=False)
    cells = rng.normal(size=(CELL_COUNT, FEATURE_COUNT)).astype(np.float32)
    expected, peer_seconds = time_function(lambda: forest.predict_proba(cells)[:, 1], 2)
    batches = np.array_split(cells, -(-CELL_COUNT // BATCH_SIZE))
    actual, seconds = time_function(
        lambda: np.concatenate(list(map_parallel(model.predict, batches)))
    )
    max_difference = np.abs(actual - expected).max()
    assert max_difference < 1e-6
    print(
        f"500 trees on {row_count:,} rows: "
        f"scikit-learn {CELL_COUNT / peer_seconds / 1e6:.2f} M cells/s, "
        f"Spate {CELL_COUNT / seconds / 1e6:.2f}: {peer_seconds / seconds:.1f}x, "
        f"scores within {max_difference:.0e}"
    )


if __name__ == "__main__":
    compare_scoring(1_281)
    compare_scoring(12_000)
