"""Real floods with known extents, and maps of them made through the public interface."""

import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from sklearn.metrics import roc_auc_score

import spate
from common import MAPS
from spate.io.grid import Grid
from spate.io.rasters.alignment import align_raster
from spate.io.rasters.dem import read_dem
from spate.io.vectors.rasterization import rasterize_mask
from spate.io.vectors.reader import read_vector
from spate.settings.source import Source

AHR, GUYANDOTTE = MAPS / "ahr-2021", MAPS / "guyandotte-fema"


@dataclass(frozen=True)
class MapResult:
    scores: np.ndarray  # by flat index
    classes: np.ndarray
    summary: dict

    def compute_auc(self, flood_cells, dry_cells):
        labels = np.repeat([1, 0], [flood_cells.size, dry_cells.size])
        return roc_auc_score(labels, self.scores[np.r_[flood_cells, dry_cells]])

    def compute_very_low_share(self, cells):
        return np.mean(self.classes[cells] == 1)


@dataclass(frozen=True)
class Case:
    dem: Path
    grid: Grid
    flood_cells: np.ndarray
    dry_cells: np.ndarray
    area: Path | None = None

    def compute_distances(self, cells, origin):
        """In metres."""
        offsets = np.subtract(
            np.divmod(cells, self.grid.width), np.c_[[*divmod(origin, self.grid.width)]]
        )
        return np.hypot(*offsets * np.median(self.grid.cell_spacing[::-1], axis=1)[:, None])

    def run_map(self, flood_cells=(), dry_cells=(), **settings):
        """A map from these cells, given as points. With none, it has no inventory."""
        crs = self.grid.crs.to_wkt()
        with tempfile.TemporaryDirectory() as directory:
            if len(flood_cells):
                x, y = self.grid.compute_centres(np.r_[flood_cells, dry_cells].astype(int))
                table = pd.DataFrame({"x": x, "y": y})
                if len(dry_cells):
                    table["label"] = np.repeat([1, 0], [len(flood_cells), len(dry_cells)])
                table.to_csv(path := Path(directory, "points.csv"), index=False)
                settings |= {"inventory": path, "inventory_crs": crs}
            run = spate.run(
                spate.MapSettings(dem=self.dem, dem_crs=crs, **settings), Path(directory, "run")
            )
            scores, classes = (
                read_cells(run.folder / f"{n}.tif") for n in ("susceptibility", "classes")
            )
        return MapResult(scores, classes, run.summary)


def read_cells(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1).ravel()


@cache
def load_case(name):
    dem, crs = {
        "Ahr": (AHR / "dem.tif", None),
        "Calgary": (MAPS / "calgary/dem.tif", None),
        "Guyandotte": (GUYANDOTTE / "demvoid_huc5070101.txt", "EPSG:26917"),
        "Seoul": (MAPS / "seoul/dem.tif", None),
    }[name]
    grid, heights = read_dem(Source(dem, crs=crs), None, lambda warning: None)

    def rasterize_layer(path):
        return rasterize_mask(read_vector(Source(path), grid).geometry, grid)

    def read_labels(path, flood_value):
        values = align_raster(Source(path), 1, grid, classes=True)
        return values == flood_value, np.isin(values, [0, flood_value])

    area = AHR / "mapped_area.geojson" if name == "Ahr" else None
    match name:
        case "Ahr":
            flooded, observed = rasterize_layer(AHR / "floods.geojson"), rasterize_layer(area)
        case "Calgary":
            flooded, observed = read_labels(MAPS / "calgary/inundation_classes.tif", 2)
        case "Guyandotte":
            flooded, observed = read_labels(GUYANDOTTE / "Fema_flood_hazard_map_huc5070101.txt", 1)
        case _:  # damage records, so that ground with none is only presumed dry
            flooded, observed = rasterize_layer(MAPS / "seoul/flood_points.gpkg"), True
    observed &= ~np.isnan(heights)
    flood_cells, dry_cells = np.flatnonzero(flooded & observed), np.flatnonzero(~flooded & observed)
    return Case(dem, grid, flood_cells, dry_cells, area)
