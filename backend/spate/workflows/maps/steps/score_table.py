"""scores.csv: the area and the floods at or below each score, for trying other breaks."""

from pathlib import Path

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.io.tables.writer import write_csv
from spate.report.maps.summary import ClassStatistics
from spate.settings.source import Source
from spate.susceptibility.intervals import compute_share_interval
from spate.susceptibility.model import SusceptibilityModel
from spate.workflows.maps.steps.features import AreaSample
from spate.workflows.maps.steps.fitted_map import TrainingData

FILE_NAME = "scores.csv"
_CLASS_COLUMNS = {"floods": int, "surveyed_share": float, "held_out_flood_share": float}
_QUANTILES = np.linspace(0, 1, 2001)


def write_score_table(
    directory: Path,
    model: SusceptibilityModel,
    sample: AreaSample,
    data: TrainingData | None,
    flood_ranks: Array | None,
) -> None:
    """With no inventory, `data` and `flood_ranks` are None, and the flood columns are blank."""
    scores = sample.predict(model).astype(np.float32)
    flood_scores = model.predict(data.samples.x[data.samples.y == 1]) if data else scores
    quantiles = [np.quantile(v, _QUANTILES, method="nearest") for v in (scores, flood_scores)]
    levels = np.unique(np.concatenate([*quantiles, model.breaks, [0, 1]], dtype=np.float32))

    def accumulate_by_level(values: Array, weights: Array | None = None) -> Array:
        indices = np.searchsorted(levels, values.astype(np.float32))
        totals = np.bincount(indices, weights, levels.size).cumsum()
        return totals if weights is None else totals / totals[-1]

    table = pd.DataFrame({"score": levels})
    table["area_share"] = accumulate_by_level(scores, sample.cell_areas)
    table[list(_CLASS_COLUMNS)] = np.nan
    if data and flood_ranks is not None:
        test_area = data.test_area
        shares = accumulate_by_level(model.predict(test_area.x), test_area.cell_areas)
        table["floods"] = accumulate_by_level(flood_scores)
        table["surveyed_share"] = shares
        held_out_counts = np.sort(1 - flood_ranks).searchsorted(shares, "right")
        table["held_out_flood_share"] = held_out_counts / flood_ranks.size
    write_csv(directory / FILE_NAME, table)


def add_flood_counts(
    classes: list[ClassStatistics],
    run: Source,
    effective_count: float | None,
    held_out_shares: Array | None = None,
) -> list[ClassStatistics]:
    """`classes` with the floods and shares of the score table of `run`, to within 1 in 2,000.

    `held_out_shares` replace the table's, which are not independent of breaks that floods have set.
    """
    limits = np.array([row.score_up_to for row in classes], np.float32)
    try:
        table = pd.read_csv(run.path / FILE_NAME, index_col="score")
        table = table[list(_CLASS_COLUMNS)].astype(_CLASS_COLUMNS)
        cumulative = table.iloc[table.index.to_numpy(np.float32).searchsorted(limits, "right") - 1]
    except OSError, ValueError, LookupError:
        raise run.make_error(f"its {FILE_NAME} is damaged.", "Copy the folder again.") from None
    counts = cumulative - cumulative.shift(fill_value=0)
    if held_out_shares is not None:
        counts["held_out_flood_share"] = held_out_shares
    if effective_count:
        counts["held_out_flood_share_interval"] = [
            compute_share_interval(share, effective_count)
            for share in counts["held_out_flood_share"]
        ]
    return [
        row.update(**values) for row, values in zip(classes, counts.to_dict("records"), strict=True)
    ]
