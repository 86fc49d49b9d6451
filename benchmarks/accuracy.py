"""AUC on ground that the model has not seen, from the DEM alone, through the public interface.

Name presets as arguments to run only those.
"""

import sys

import numpy as np
import pandas as pd

from cases import Case, load_case
from common import MAPS, check_real_data
from spate.io.rasters.dem import read_dem
from spate.settings.source import Source

SAMPLE_COUNT = 915  # of each class, as in the Songhua River paper


def score_checkerboard(name, preset, draws=4):
    """Train in alternate squares of a six-wide board, and test on every cell of the others."""
    case = load_case(name)
    side = -(-case.grid.width // 6)
    for seed in range(draws):
        rng, training, test = np.random.RandomState(seed), [], []
        for cells in (case.dry_cells, case.flood_cells):
            rows, columns = np.divmod(cells, case.grid.width)
            is_training = (rows // side + columns // side) % 2 == seed % 2
            training.insert(0, rng.choice(cells[is_training], SAMPLE_COUNT, replace=False))
            test.insert(0, cells[~is_training])
        yield case.run_map(*training, preset=preset, seed=seed).compute_auc(*test)


def score_kilometre_blocks(name, preset, draws=5):
    """Five folds of 1 km squares, on Ecuador's landslides."""
    directory = MAPS / "landslide-ecuador"
    grid, _ = read_dem(Source(directory / "dem.tif", crs="EPSG:32717"), None, print)
    table = pd.read_csv(directory / "lsl.csv")
    xy, is_slide = table[["x", "y"]].to_numpy(), table["lslpts"].to_numpy(bool)
    cells = grid.locate_cells(*xy.T)
    case = Case(directory / "dem.tif", grid, cells[is_slide], cells[~is_slide])
    block_ids = np.unique(xy // 1000, axis=0, return_inverse=True)[1]
    for seed in range(draws):
        fold_ids = (np.random.default_rng(seed).permutation(block_ids.max() + 1) % 5)[block_ids]
        for is_test in (fold_ids == fold for fold in range(5)):
            training, test = (
                [cells[rows & is_slide], cells[rows & ~is_slide]] for rows in (~is_test, is_test)
            )
            if all(part.size for part in test):
                yield case.run_map(*training, preset=preset, seed=seed).compute_auc(*test)


TESTS = {
    "Calgary": score_checkerboard,
    "Guyandotte": score_checkerboard,
    "Ecuador": score_kilometre_blocks,
}

if __name__ == "__main__" and check_real_data():
    for name, score in TESTS.items():
        for preset in sys.argv[1:] or ("published", "default"):
            print(f"{name}, {preset}: {np.mean(list(score(name, preset))):.4f}", flush=True)
