"""Both methods beside a plain script, file to file, on 24 million cells with simulated floods."""

import json
import tempfile
from pathlib import Path

from common import check_real_data, measure_process
from inputs import create_large_dem, write_map_inputs


def main(directory):
    dem, points = create_large_dem(directory), directory / "points.csv"
    flags = write_map_inputs(dem, points)
    measure_process("-m", "spate", "demo", "--out", directory / "warm-up")
    seconds, _ = measure_process("-m", "spate", "demo", "--out", directory / "demo")
    print(f"spate demo: {seconds:.1f} s")
    peer, memory = measure_process(
        Path(__file__).with_name("plain_script.py"), dem, points, directory
    )
    auc = max(float(path.read_text()) for path in directory.glob("*.auc"))
    print(f"Plain script: {peer:.0f} s, {memory:.1f} GB, test AUC {auc:.3f}", flush=True)
    for preset in ("published", "default"):
        seconds, memory = measure_process(
            "-m", "spate", "map", *flags, "--preset", preset, "--out", directory / preset
        )
        auc = json.loads((directory / preset / "summary.json").read_bytes())["auc_random"]
        print(
            f"Spate, {preset}: {seconds:.0f} s, {memory:.1f} GB, test AUC {auc:.3f}: "
            f"{peer / seconds:.1f}x"
        )


if __name__ == "__main__" and check_real_data():
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
