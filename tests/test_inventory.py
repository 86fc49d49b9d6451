"""Inventories as users bring them."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely
from affine import Affine
from numpy.testing import assert_array_equal
from pyproj import CRS

from helpers import GRID, MAPS, UTM, make_cell_points, needs_real_data, write_raster, write_shapes
from spate import InputError, MapSettings
from spate.io.grid import Grid
from spate.io.layers.inventory import read_inventories
from spate.io.layers.labels import read_events
from spate.io.tables.numbers import parse_numbers
from spate.io.tables.reader import read_table
from spate.settings.source import Source

CELLS = np.arange(500, 11_000, 350)
POINTS = gpd.GeoSeries(make_cell_points(CELLS), crs=UTM).to_crs(4326)
TABLE = pd.DataFrame({"Gemeinde": "Müllheim, Süd", "LAT": POINTS.y, "Long": POINTS.x})
WEST, SOUTH, EAST, NORTH = GRID.bounds


def read_inventory(path, valid=None, **options):
    settings = MapSettings(dem="unused", inventory=path, **options)
    masks = {"on no-data": np.ones(GRID.shape, bool) if valid is None else valid}
    return read_inventories(settings, GRID, masks, lambda _: None)


@pytest.mark.parametrize(
    ("preamble", "options", "encoding"),
    [
        ("", {}, "utf-8-sig"),
        ("", {"sep": ";", "decimal": ",", "lineterminator": "\r\n"}, "cp1252"),
        ("", {"sep": "\t"}, "utf-16"),
        ("Floods, 2021\n\nChecked,,\n", {}, "utf-8"),
        ("sep=;\n", {"sep": ";"}, "utf-8"),
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, preamble, options, encoding):
    path = tmp_path / "floods.csv"
    path.write_bytes((preamble + TABLE.to_csv(index=False, **options) + "\n\n").encode(encoding))
    assert_array_equal(read_inventory(path).flood_cells, CELLS)
    assert read_inventory(path).record_counts == {"used": 30}
    assert set(read_table(Source(path))["Gemeinde"]) == {"Müllheim, Süd"}


@pytest.mark.parametrize("suffix", ["xlsx", "shp", "geojson", "kml", "gpkg"])
def test_formats(tmp_path, suffix):
    path = tmp_path / f"floods.{suffix}"
    if suffix == "xlsx":
        TABLE.to_excel(path, index=False, startrow=2, startcol=1)
    else:
        POINTS.force_3d(5).to_file(path)
    assert_array_equal(read_inventory(path).flood_cells, CELLS)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1,5", "2"], 1.5),
        (["1.234,5"], 1234.5),
        (["1.234", "7,5"], 1234),
        (["1,234", "7.5"], 1234),
        (["1,234", "0,567"], 1.234),
        (["1,234.5", "1,000"], 1234.5),
        (["1 234,5"], 1234.5),
        (["−3"], -3),
        (["(1,5)"], -1.5),
        (["2.5-"], -2.5),
        (["1,5E-3"], 0.0015),
    ],
)
def test_numbers_as_people_write_them(texts, expected):
    assert parse_numbers(pd.Series(texts))[0] == expected


def test_metres_need_a_crs_and_a_swap_is_named(tmp_path):
    path = tmp_path / "floods.csv"
    pd.DataFrame(dict(zip("xy", GRID.compute_centres(CELLS), strict=True))).to_csv(path)
    with pytest.raises(InputError, match="--inventory-crs"):
        read_inventory(path)
    assert_array_equal(read_inventory(path, inventory_crs=UTM).flood_cells, CELLS)
    TABLE.rename(columns={"LAT": "lon", "Long": "lat"}).to_csv(path)
    with pytest.raises(InputError, match="swapped"):
        read_inventory(path)


def test_one_of_several_layers_is_asked_for(tmp_path):
    for name, count in (("old", 5), ("new", 30)):
        POINTS[:count].to_file(tmp_path / "f.gpkg", layer=name)
    with pytest.raises(InputError, match=r"old.*new"):
        read_inventory(tmp_path / "f.gpkg")
    assert read_inventory(f"{tmp_path / 'f.gpkg'}|layername=old").flood_cells.size == 5


def test_every_record_is_accounted_for(tmp_path):
    shapes = [
        *make_cell_points([1, 2, 2, 3, 4, 5]),
        shapely.Point(0, 0),
        None,
        shapely.MultiPoint(make_cell_points([8, 9])),
    ]
    labels = ["Yes", "no", "TRUE", "0", " ", "1", "1", "1", "1"]
    valid = np.arange(12000).reshape(GRID.shape) != 5
    inventory = read_inventory(
        write_shapes(tmp_path / "f.gpkg", shapes, wet=labels), valid, label_field="WET"
    )
    assert (list(inventory.flood_cells), list(inventory.dry_point_cells)) == ([1, 2, 8, 9], [3])
    reasons = [
        "in the same cell as another",
        "no label",
        "on no-data",
        "off the DEM",
        "no position",
    ]
    assert inventory.record_counts == {"used": 4} | dict.fromkeys(reasons, 1)


def test_labels_that_were_not_named_are_never_taken_as_floods(tmp_path):
    half = np.arange(30) % 2
    assert (
        read_inventory(
            write_shapes(tmp_path / "a.gpkg", make_cell_points(CELLS), Label=half)
        ).dry_point_cells.size
        == 15
    )
    with pytest.raises(InputError, match="holds 15"):  # a row of totals
        read_inventory(
            write_shapes(tmp_path / "c.gpkg", make_cell_points(CELLS), Label=[*half[1:], 15])
        )
    ambiguous = write_shapes(
        tmp_path / "b.gpkg", make_cell_points(CELLS), obs=half, depth=np.arange(30)
    )
    with pytest.raises(InputError, match="--label-field to obs"):
        read_inventory(ambiguous)
    assert read_inventory(ambiguous, presence_only=True).flood_cells.size == 30
    with pytest.raises(InputError, match="holds 10, 11"):
        read_inventory(ambiguous, label_field="depth")


def test_polygons_count_by_area_even_when_tiny_or_invalid(tmp_path):
    bow_tie = shapely.Polygon(
        [(WEST, SOUTH), (WEST + 600, SOUTH + 600), (WEST + 600, SOUTH), (WEST, SOUTH + 600)]
    )
    shapes = [
        shapely.box(WEST, NORTH - 300, WEST + 300, NORTH),
        shapely.box(EAST - 5, NORTH - 5, EAST - 1, NORTH - 1),
        bow_tie,
    ]
    inventory = read_inventory(write_shapes(tmp_path / "f.gpkg", shapes, year=[2002, 2001, 2003]))
    assert inventory.record_counts == {"used": 3}
    assert np.bincount(inventory.events.ranks.astype(int)) == pytest.approx([1, 100, 200], rel=0.1)


def test_a_raster_gives_flooded_dry_and_unobserved_cells(tmp_path):
    values = np.repeat(np.array([0, 2, 3, 255], np.uint8), 3000).reshape(GRID.shape)
    path = write_raster(tmp_path / "f.tif", values, nodata=255)
    with pytest.raises(InputError, match=r"0, 2, 3.*--flood-value"):
        read_inventory(path)
    inventory = read_inventory(path, flood_value=[2])
    assert_array_equal(
        [inventory.dry_area_cells, inventory.flood_cells], np.arange(6000).reshape(2, -1)
    )


@pytest.mark.parametrize(
    ("texts", "dated", "order"),
    [
        (["2020-02-01", "2019-12-31"], True, [1, 0]),
        (["02/03/2020", "25/01/2020"], True, [1, 0]),
        (["03/02/2020", "01/25/2020"], True, [1, 0]),
        (["02/03/2020", "03/02/2020"], False, [0, 1]),
    ],
)
def test_dates_are_ordered_only_when_they_are_clear(texts, dated, order):
    events = read_events(None, pd.DataFrame({"BEGIN_DATE": texts}), None)
    assert (events.dated, list(events.ranks)) == (dated, order)


def test_no_overlap_too_few_points_and_one_class_are_refused(run, inputs, tmp_path):
    cases = [
        (
            gpd.GeoSeries(make_cell_points(CELLS)).translate(9000),
            {},
            r"spans x 509.*DEM spans x 500000",
        ),
        (make_cell_points(CELLS[:2]), {}, "2 flood cells"),
        (make_cell_points(CELLS), {"label_field": "wet"}, "30 flood cells and 0 others"),
    ]
    for number, (shapes, options, message) in enumerate(cases):
        path = write_shapes(tmp_path / f"{number}.gpkg", shapes, wet=[1] * len(shapes))
        with pytest.raises(InputError, match=message):
            run("map", dem=inputs["dem"], inventory=path, **options)


@needs_real_data
def test_the_begin_columns_of_a_noaa_export_are_found():
    grid = Grid(300, 800, Affine(0.01, 0, -89.7, 0, -0.01, 39.3), CRS(4326))
    path = MAPS / "inventories-without-dem/kentucky_noaa_flash_floods.csv"
    inventory = read_inventories(
        MapSettings(dem="unused", inventory=path), grid, {"": np.ones(grid.shape, bool)}, print
    )
    table = pd.read_csv(path)
    assert_array_equal(
        inventory.flood_cells, np.unique(grid.locate_cells(table["BEGIN_LON"], table["BEGIN_LAT"]))
    )
    assert sum(inventory.record_counts.values()) == 1757 and inventory.events.dated


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('a,b\n"1,234",x\n950,y', 1234),
        ("a;b\n1.234;0,5\n950;2", 1234),
        ("a\tb\n1,234\t0.5\n950\t2", 1234),
        ("a;b\n1,234;0,5\n9;2", 1.234),
        ("a,b\n1.234,7\n950,2", 1.234),
        ("a,b\n−3,1\n2,2", -3),
    ],
)
def test_the_rest_of_a_table_tells_thousands_from_decimals(tmp_path, text, value):
    (tmp_path / "table.csv").write_text(text, encoding="utf-8")
    assert parse_numbers(read_table(Source(tmp_path / "table.csv"))["a"]).iloc[0] == value


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("type", ["Flood", "Non-flood"], "holds flood, non-flood"),
        ("label", [1, -1], "holds -1, 1"),
        ("inundated", [1] * 9 + [0], "--label-field to inundated"),
    ],
)
def test_dry_places_in_other_words_are_asked_about(tmp_path, column, values, message):
    path = write_shapes(
        tmp_path / "f.gpkg", make_cell_points(CELLS), **{column: np.resize(values, 30)}
    )
    with pytest.raises(InputError, match=message):
        read_inventory(path)
    assert read_inventory(path, presence_only=True).flood_cells.size == 30


def test_rows_of_units_and_totals_are_no_records(tmp_path):
    text = TABLE.assign(flood=np.arange(30) % 2).to_csv(index=False)
    (tmp_path / "f.csv").write_text(
        text.replace("flood\n", "flood\n-,°,°,-\n") + "Total,,,15\n", "utf-8"
    )
    inventory = read_inventory(tmp_path / "f.csv")
    assert_array_equal(inventory.flood_cells, CELLS[1::2])
    assert inventory.record_counts == {"used": 30, "no position": 1}


def test_points_with_m_values_and_empty_shapes(tmp_path):
    shapes = [f"POINT ZM ({p.x} {p.y} 5 7)" for p in make_cell_points(CELLS)] + ["POINT ZM EMPTY"]
    wkb = shapely.to_wkb(shapely.from_wkt(shapes), flavor="iso")
    pyogrio.raw.write(tmp_path / "f.gpkg", wkb, [], [], geometry_type="Unknown", crs=UTM)
    assert_array_equal(read_inventory(tmp_path / "f.gpkg").flood_cells, CELLS)


@needs_real_data
def test_records_that_share_a_cell_in_sao_paulo():
    [path] = MAPS.glob("inventories-without-dem/*.shp")
    points = gpd.read_file(path)
    west, _, _, north = points.total_bounds
    grid = Grid(999, 999, Affine(30, 0, west - 1, 0, -30, north + 1), points.crs)
    settings = MapSettings(dem="unused", inventory=path, presence_only=True)
    tally = read_inventories(settings, grid, {"": np.ones(grid.shape, bool)}, print).record_counts
    cells = len((points.get_coordinates() - [west - 1, north + 1]).floordiv(30).drop_duplicates())
    assert tally == {"used": cells, "in the same cell as another": 1440 - cells}


def test_a_partly_flooded_cell_of_a_finer_raster_is_never_dry(tmp_path):
    values = np.zeros((500, 600), np.uint8)
    values[52] = 1  # a fifth of each cell in row 10 of the DEM
    path = write_raster(tmp_path / "f.tif", values, GRID.transform @ Affine.scale(0.2))
    inventory = read_inventory(path)
    assert_array_equal(inventory.flood_cells, np.arange(1200, 1320))
    assert inventory.dry_area_cells.size == 12_000 - 120


def test_several_inventories_of_mixed_kinds_are_merged(tmp_path):
    box = shapely.box(WEST, NORTH - 60, WEST + 60, NORTH)
    labelled = write_shapes(tmp_path / "a.gpkg", make_cell_points([0, 7, 9]), wet=[0, 0, 1])
    mixed = write_shapes(tmp_path / "b.gpkg", [box, *make_cell_points([300])], year=[2020, 2010])
    table = pd.DataFrame(dict(zip("xy", GRID.compute_centres(np.array([500])), strict=True)))
    table.to_csv(tmp_path / "c.csv", index=False)
    TABLE.iloc[1:2].to_csv(tmp_path / "d.csv", index=False)
    paths = [labelled, mixed, tmp_path / "c.csv", tmp_path / "d.csv"]
    inventory = read_inventory(paths, label_field="wet", inventory_crs=UTM)
    assert list(inventory.flood_cells) == [0, 1, 9, 120, 121, 300, 500, 850]
    assert list(inventory.point_cells) == [9, 300, 500, 850]
    assert list(inventory.dry_point_cells) == [7]
    assert inventory.record_counts == {"used": 7}
    assert_array_equal(inventory.events.ranks, [1, 1, np.nan, 1, 1, 0, np.nan, np.nan])
    with pytest.raises(InputError, match="No inventory has a column 'wett'"):
        read_inventory([mixed, tmp_path / "d.csv"], label_field="wett")
