from itertools import count

import numpy as np
import pytest
from hypothesis import settings
from matplotlib.figure import Figure

import spate
from helpers import (
    GRID,
    make_cell_points,
    sample_low_cells,
    simulate_hills,
    write_raster,
    write_shapes,
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """A simulated study: floods in the hollows, mostly where it is wet."""
    directory = tmp_path_factory.mktemp("inputs")
    rain = np.broadcast_to(np.linspace(500, 900, GRID.width, dtype=np.float32), GRID.shape)
    cells = sample_low_cells(400)
    cells = cells[np.random.default_rng(0).uniform(500, 900, cells.size) < rain.ravel()[cells]]
    cover = np.kron(np.random.default_rng(1).integers(1, 4, (10, 12)), np.ones((10, 10)))
    years = np.random.default_rng(2).integers(2000, 2010, cells.size)
    return {
        "dem": write_raster(directory / "dem.tif", simulate_hills()),
        "inventory": write_shapes(directory / "floods.gpkg", make_cell_points(cells), year=years),
        "factor": [write_raster(directory / "rain.tif", rain)],
        "categorical": [write_raster(directory / "cover.tif", cover.astype(np.uint8))],
    }


@pytest.fixture(scope="session")
def default_run(inputs, tmp_path_factory):
    return spate.run(spate.MapSettings(**inputs, driver=True), tmp_path_factory.mktemp("default"))


@pytest.fixture(scope="session")
def published_run(inputs, tmp_path_factory):
    settings = spate.MapSettings(**inputs, preset="published")
    return spate.run(settings, tmp_path_factory.mktemp("published"))


@pytest.fixture(autouse=True)
def skip_rasterizing(request, monkeypatch):
    """Figures are built but not rasterised, which takes a third of a small run.

    The shared runs, child processes and tests marked `rasterize` still render them.
    """
    if not request.node.get_closest_marker("rasterize"):
        monkeypatch.setattr(Figure, "savefig", lambda *arguments, **options: None)


@pytest.fixture
def run(tmp_path):
    """Run a command into a new directory."""
    numbers = count()

    def run_command(command, **values):
        model = spate.settings.WORKFLOWS[command]
        return spate.run(model.parse(values), tmp_path / f"run-{next(numbers)}")

    return run_command
