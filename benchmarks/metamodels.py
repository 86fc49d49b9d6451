"""The metamodel's total indices beside Sobol's, on three French catchments, from 10,000 samples."""

import tempfile
import time

import pandas as pd

import spate
from common import MAPS, check_real_data

COLUMNS = {"precipitation": "Ptot", "pet": "Evap", "air_temperature": "Temp", "observed": "Qmmd"}


def compare_indices(model, forcing):
    with tempfile.TemporaryDirectory() as output_directory:
        start = time.perf_counter()
        run = spate.run(
            spate.SensitivitySettings(model=model, forcing=forcing, no_checks=True, **COLUMNS),
            output_directory,
        )
        table = pd.read_csv(run.folder / "indices.csv")
    max_difference = (table["total_surrogate"] - table["total_sobol"]).abs().max()
    fidelities = ", ".join(
        f"{kind} {metrics['r2']:.2f}" for kind, metrics in run.summary["fidelity"].items()
    )
    print(
        f"{model} at {forcing.stem}: largest difference {max_difference:.3f}; R² {fidelities}; "
        f"{time.perf_counter() - start:.0f} s",
        flush=True,
    )


if __name__ == "__main__" and check_real_data():
    for name in ("hbv", "hymod"):
        for path in sorted(MAPS.with_name("series").glob("france-daily/*.csv")):
            compare_indices(name, path)
