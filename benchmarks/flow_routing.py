"""Fill, D8 and accumulation against Whitebox Workflows, on 24 million cells."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import whitebox_workflows

from common import check_real_data, measure_process, time_function

WHITEBOX = whitebox_workflows.WbEnvironment()


def fill_depressions(dem):
    """Whitebox's fastest method of filling and of resolving flats."""
    return WHITEBOX.hydrology.depressions_storage.fill_depressions(
        dem=dem, flat_resolution="natural"
    )


def accumulate_flow(dem):
    return WHITEBOX.hydrology.flow_routing.d8_flow_accum(
        input=fill_depressions(dem), out_type="cells"
    )


def main(directory):
    # Imported here, so that they do not add to the time of Whitebox's process.
    import rasterio

    from inputs import create_large_dem
    from spate.terrain.cells import Spacing
    from spate.terrain.drainage import Drainage

    def read_band(path):
        with rasterio.open(path) as file:
            return file.read(1)

    dem = create_large_dem(directory)
    heights, whitebox_dem = read_band(dem), WHITEBOX.read_raster(str(dem), file_mode="m")
    spacing = Spacing(*np.full((2, len(heights)), 90.0))
    _, peer_seconds = time_function(lambda: accumulate_flow(whitebox_dem))
    _, seconds = time_function(lambda: Drainage(heights, spacing, np.asarray).area)
    print(
        f"Flow in memory: Whitebox {peer_seconds:.1f} s, Spate {seconds:.1f} s: "
        f"{peer_seconds / seconds:.1f}x"
    )

    peer_seconds, peer_memory = min(
        measure_process(__file__, dem, directory / "whitebox.tif") for _ in range(3)
    )
    command = "-m", "spate", "terrain", "--dem", dem, "--only", "upstream_area", "--out"
    seconds, memory = min(measure_process(*command, directory / str(k)) for k in range(3))
    peer_area, area = (
        read_band(directory / "whitebox.tif") * 0.0081,
        read_band(directory / "0/upstream_area.tif"),
    )
    agreement = np.mean(np.abs(area / peer_area - 1) < 0.01)
    assert agreement > 0.8
    print(
        f"Flow, file to file: Whitebox {peer_seconds:.1f} s, {peer_memory:.1f} GB; "
        f"Spate {seconds:.1f} s, {memory:.1f} GB: {peer_seconds / seconds:.1f}x. "
        f"Within 1% in {agreement:.0%} of cells; "
        f"largest catchments {peer_area.max():,.0f} and {area.max():,.0f} km²"
    )


if sys.argv[1:]:
    result = accumulate_flow(WHITEBOX.read_raster(sys.argv[1]))
    WHITEBOX.write_raster(result, sys.argv[2], {"compress": True})
elif check_real_data():
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
