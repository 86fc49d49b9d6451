"""Maps from partial, scarce, meaningless and leaking inventories, against floods they never saw.

Name experiments as arguments to run only those.
"""

import sys
import tempfile
from functools import partial
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from scipy import ndimage

from cases import AHR, load_case
from common import MAPS, check_real_data

RIVER_CASES = ("Ahr", "Calgary", "Guyandotte")
OUTLYING_FLOODS = {"Erft": (6.764, 50.556), "Sahrbach": (6.906, 50.517)}


def draw_cells(cells, count, seed):
    return np.random.default_rng(seed).choice(cells, min(count, cells.size), replace=False)


def split_nearest_fifth(case, draw):
    """Up to 400 of the fifth of the floods nearest to an origin; the floods and dry cells beyond.

    The first two origins are the westernmost and easternmost floods, and the others are random.
    """
    columns = case.flood_cells % case.grid.width
    origins = [*case.flood_cells[[columns.argmin(), columns.argmax()]]]
    origin = [*origins, *draw_cells(case.flood_cells, draw + 1, 0)][draw]
    distances = case.compute_distances(case.flood_cells, origin)
    radius = np.quantile(distances, 0.2)
    dry_cells = case.dry_cells[case.compute_distances(case.dry_cells, origin) > radius]
    reports = draw_cells(case.flood_cells[distances <= radius], 400, draw)
    return reports, case.flood_cells[distances > radius], dry_cells


def evaluate_map(result, flood_cells, dry_cells):
    return {
        "auc": result.compute_auc(flood_cells, draw_cells(dry_cells, 200_000, 0)),
        "floods_very_low": result.compute_very_low_share(flood_cells),
        "dry_very_low": result.compute_very_low_share(dry_cells),
    }


def measure_no_inventory():
    for name in (*RIVER_CASES, "Seoul"):
        case = load_case(name)
        yield {"case": name} | evaluate_map(case.run_map(), case.flood_cells, case.dry_cells)


def measure_nearest_fifth():
    for name in (*RIVER_CASES, "Seoul"):
        for draw in range(4):
            reports, *elsewhere = split_nearest_fifth(case := load_case(name), draw)
            yield {"case": name} | evaluate_map(case.run_map(reports), *elsewhere)


def measure_outlying_floods():
    """The highest class within one cell of each."""
    case, inventory = load_case("Ahr"), AHR / "floods.geojson"
    cells = case.grid.locate_cells(*np.transpose(list(OUTLYING_FLOODS.values())))
    for name, area in {"Ahr": None, "Ahr with its area": case.area}.items():
        classes = case.run_map(inventory=inventory, area=area).classes.reshape(case.grid.shape)
        highest = ndimage.maximum_filter(classes, 3).take(cells)
        yield {"case": name} | dict(zip(OUTLYING_FLOODS, highest, strict=True))


def measure_random_points():
    """400 random cells within 1.5, 3 or 6 km of a random one."""
    for name in RIVER_CASES:
        case = load_case(name)
        cells = np.r_[case.flood_cells, case.dry_cells]
        for draw, radius in enumerate((1500, 3000, 6000)):
            nearby = cells[case.compute_distances(cells, draw_cells(cells, 1, draw)[0]) < radius]
            result = case.run_map(draw_cells(nearby, 400, draw))
            yield {
                "case": name,
                "auc_spatial": result.summary["auc_spatial"],
                "floods_very_low": result.compute_very_low_share(case.flood_cells),
            }


def measure_few_records(flood_count, dry_count):
    """Twenty random draws. The truth is the AUC on all the other observed cells."""
    for name, draw in product(RIVER_CASES, range(20)):
        case = load_case(name)
        floods = draw_cells(case.flood_cells, flood_count, draw)
        dry = draw_cells(case.dry_cells, dry_count, draw)
        result = case.run_map(floods, dry, area=None if dry_count else case.area, seed=draw)
        figures = evaluate_map(result, np.setdiff1d(case.flood_cells, floods), case.dry_cells)
        low, high = result.summary["auc_spatial_interval"]
        yield {
            "case": name,
            **figures,
            "covered": low <= figures["auc"] <= high,
            "width": high - low,
        }


def measure_leaking_factors():
    """The nearest fifth, with the density of its reports or the distance to them as a factor."""
    for name in RIVER_CASES:
        reports, *elsewhere = split_nearest_fifth(case := load_case(name), 2)
        marks = np.zeros(case.grid.shape, np.float32)
        marks.ravel()[reports] = 1
        cell_size = np.median(case.grid.cell_spacing[::-1], axis=1)
        for values in (
            ndimage.distance_transform_edt(marks == 0, cell_size),
            ndimage.gaussian_filter(marks, 500 / cell_size),
        ):
            with tempfile.TemporaryDirectory() as directory:
                profile = {
                    "crs": case.grid.crs,
                    "transform": case.grid.transform,
                    "dtype": "float32",
                }
                path = Path(directory, "leak.tif")
                with rasterio.open(path, "w", None, *marks.shape[::-1], 1, **profile) as dataset:
                    dataset.write(values, 1)
                result = case.run_map(reports, factor=[path])
            is_detected = result.summary["leaking_factors"] == ["leak"]
            yield {"case": name, "detected": is_detected} | evaluate_map(result, *elsewhere)


def measure_stability():
    """The same 80 floods under five seeds."""
    for name in RIVER_CASES:
        case = load_case(name)
        reports = draw_cells(case.flood_cells, 80, 0)
        results = [case.run_map(reports, area=case.area, seed=seed) for seed in range(5)]
        themes = [result.summary.get("leading_themes", []) for result in results]
        changes = [
            np.mean((a.classes != b.classes)[a.classes > 0]) for a, b in combinations(results, 2)
        ]
        sole_drivers = {names[0] for names in themes if len(names) == 1}
        yield {
            "case": name,
            "area_changing_class": np.mean(changes),
            "sole_drivers": len(sole_drivers),
        }


def measure_polygons():
    """Polygons of very unequal sizes, judged on the same floods by area (Calgary) or by record."""
    for name, path in {
        "Seoul": "seoul/floods.gpkg",
        "Calgary": "calgary/derived_flood_extent.gpkg",
    }.items():
        case = load_case(name)
        result = case.run_map(inventory=MAPS / path)
        yield {"case": name} | evaluate_map(result, case.flood_cells, case.dry_cells)


EXPERIMENTS = {
    "no-inventory": measure_no_inventory,
    "nearest-fifth": measure_nearest_fifth,
    "outlying-floods": measure_outlying_floods,
    "random-points": measure_random_points,
    "few-floods": partial(measure_few_records, 15, 0),
    "survey-intervals": partial(measure_few_records, 80, 80),
    "leaking-factors": measure_leaking_factors,
    "stability": measure_stability,
    "polygons": measure_polygons,
}

if __name__ == "__main__" and check_real_data():
    for experiment in sys.argv[1:] or EXPERIMENTS:
        groups = pd.DataFrame(EXPERIMENTS[experiment]()).groupby("case")
        table = groups.agg(["min", "mean", "max"]) if groups.size().max() > 1 else groups.first()
        print(f"{experiment}\n{table.astype(float).round(3).to_string()}\n", flush=True)
