"""Long tables of flow, in the format of `write_csv`."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.io.tables.writer import write_csv


def write_hydrographs(
    path: Path, times: pd.DatetimeIndex, names: list[str], blocks: Iterable[Array]
) -> None:
    """`blocks` are consecutive rows, so that the table is never in memory as a whole.

    pandas formats cell by cell. This formats a row at once, and only a row that has flow.
    """
    write_csv(path, pd.DataFrame(columns=["time", *names]))
    template, stamps = ",%.9g" * len(names), iter(times.astype(str))
    dry_row = ",0" * len(names)
    with path.open("a", encoding="utf-8") as file:
        for block in blocks:
            rows = np.full(len(block), dry_row, object)
            wet_mask = block.any(axis=1)
            rows[wet_mask] = [
                (template % tuple(values)).replace("nan", "") for values in block[wet_mask].tolist()
            ]
            file.writelines(f"{stamp}{row}\n" for row, stamp in zip(rows, stamps, strict=False))
