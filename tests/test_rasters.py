"""Reading DEMs and factors in many formats and CRSs."""

import shutil

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import shapely
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import Transformer

from helpers import (
    GRID,
    MAPS,
    TRANSFORM,
    UTM,
    needs_real_data,
    read_raster,
    simulate_hills,
    write_raster,
    write_shapes,
)
from spate import InputError
from spate.io.layers.factors import read_factors
from spate.io.layers.rivers import read_rivers
from spate.io.rasters.alignment import align_raster
from spate.io.rasters.dem import read_dem
from spate.io.rasters.gdal_adapter import GDALError
from spate.settings.source import Source

WEST, SOUTH, EAST, NORTH = GRID.bounds
RAMP = np.tile(np.arange(1.0, 41), (40, 1))


def read_elevation(path, unit=None):
    warnings = []
    return read_dem(Source.parse(str(path), setting="dem"), unit, warnings.append)[1], warnings


def read_layers(path, categorical=None, grid=GRID):
    return list(read_factors(Source.parse(str(path)), grid, categorical, lambda _: None))


@pytest.mark.parametrize(
    ("crs", "transform", "metres"),
    [
        ("EPSG:4326", Affine(0.001, 0, 10, 0, -0.001, 60.02), (55.8, 111.41)),
        ("EPSG:3857", Affine(100, 0, 0, 0, -100, 8_401_738), (50.13, 50.04)),
        ("EPSG:32633", Affine(20, 0, 500_000, 0, -50, 5e6), (20, 50)),
    ],
)
def test_slope_and_area_are_in_ground_metres(run, tmp_path, crs, transform, metres):
    dem = write_raster(tmp_path / "dem.tif", RAMP * 10, transform, crs)
    directory = run("terrain", dem=dem, only=["slope", "upstream_area"]).folder
    assert_allclose(
        read_raster(directory / "slope.tif"), np.degrees(np.arctan(10 / metres[0])), rtol=2e-3
    )
    assert read_raster(directory / "upstream_area.tif")[20, 0] == pytest.approx(
        40 * np.prod(metres) / 1e6, rel=2e-3
    )


def test_a_south_up_dem_gives_the_same_factors_on_its_own_grid(run, tmp_path):
    south_up_transform = Affine(30, 0, WEST, 0, 30, SOUTH)
    north = run("terrain", dem=write_raster(tmp_path / "n.tif", simulate_hills()))
    south = run(
        "terrain", dem=write_raster(tmp_path / "s.tif", simulate_hills()[::-1], south_up_transform)
    )
    for name in north.summary["factors"]:
        values = read_raster(north.folder / f"{name}.tif")
        assert np.isfinite(values).all()
        assert_array_equal(read_raster(south.folder / f"{name}.tif")[::-1], values)
    with rasterio.open(south.folder / "slope.tif") as file:
        assert file.transform == south_up_transform


def test_a_crs_in_feet_requires_a_vertical_unit(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", RAMP, Affine(10, 0, 2e6, 0, -10, 4e5), "EPSG:2271")
    with pytest.raises(InputError, match="--z-unit"):
        read_elevation(dem)
    assert_allclose(read_elevation(dem, "ft")[0], RAMP * 0.3048, rtol=1e-6)


def test_scale_and_offset_are_applied(tmp_path):
    with rasterio.open(write_raster(tmp_path / "dem.tif", RAMP.astype(np.int16)), "r+") as file:
        file.scales, file.offsets = [0.5], [100]
    assert_allclose(read_elevation(tmp_path / "dem.tif")[0], RAMP / 2 + 100)


@pytest.mark.parametrize("nodata", [-9999, -999, 32767, -3.4e38, -1.7e308, np.inf, 0])
def test_undeclared_nodata_and_a_sea_of_zeros_are_masked_with_a_warning(tmp_path, nodata):
    heights = RAMP - 20
    heights[:, 19] = 0.5
    heights[:10], heights[30:33, 30:33] = nodata, 0  # the second is real land at sea level
    actual, warnings = read_elevation(write_raster(tmp_path / "dem.tif", heights))
    assert np.isnan(actual[:10]).all() and len(warnings) == 1
    assert_array_equal(actual[10:], heights[10:])


def test_bad_dems_are_refused_by_cause(tmp_path):
    content = write_raster(tmp_path / "whole.tif", simulate_hills()).read_bytes()
    (tmp_path / "truncated.tif").write_bytes(content[: len(content) // 2])
    (tmp_path / "huge.vrt").write_text(
        '<VRTDataset rasterXSize="99999" rasterYSize="99999">'
        "<GeoTransform>0,1,0,0,0,-1</GeoTransform>"
        '<VRTRasterBand dataType="Byte" band="1"/></VRTDataset>'
    )
    cases = {
        tmp_path / "truncated.tif": "cannot be read",
        tmp_path / "huge.vrt": "limit",
        write_raster(tmp_path / "flat.tif", RAMP * 0 + 7): "constant elevation",
        write_raster(tmp_path / "no_crs.tif", RAMP, crs=None): "--dem-crs",
        write_raster(tmp_path / "wrong.tif", RAMP, crs="EPSG:4326"): "does not fit its CRS",
        write_raster(tmp_path / "bands.tif", [RAMP, RAMP]): "2 bands",
    }
    for path, cause in cases.items():
        with pytest.raises(InputError, match=f"{path.name}.*{cause}") as raised:
            read_elevation(path)
        assert (raised.value.setting, raised.value.path) == ("dem", path)
        assert raised.value.remedy


@pytest.mark.parametrize(
    ("setting", "cited_settings"), [("inventory", ["inventory_crs"]), ("factor", [])]
)
def test_a_missing_crs_cites_only_the_flag_that_applies(tmp_path, setting, cited_settings):
    source = Source(write_raster(tmp_path / "f.tif", RAMP, crs=None), setting=setting)
    with pytest.raises(InputError) as raised:
        align_raster(source, 1, GRID, classes=False)
    *flags, option = raised.value.references
    assert [flag.setting for flag in flags] == cited_settings
    assert (raised.value.setting, option.layer_option) == (setting, "crs=EPSG:32633")


def test_gdal_error_is_the_base_of_what_gdal_raises(tmp_path):
    with pytest.raises(GDALError):
        rasterio.shutil.copy(write_raster(tmp_path / "f.tif", RAMP), tmp_path / "missing/f.tif")


def test_a_factor_in_another_crs_is_reprojected(tmp_path):
    transform = Affine(0.001, 0, 14.98, 0, -0.001, 45.17)
    longitude = np.tile(14.9805 + np.arange(90) / 1000, (70, 1))
    [layer] = read_layers(
        write_raster(tmp_path / "f.tif", (longitude - 15) * 1000, transform, "EPSG:4326")
    )
    expected = Transformer.from_crs(GRID.crs, 4326, always_xy=True).transform(
        *GRID.compute_centres(np.arange(12000))
    )[0]
    assert_allclose(layer.values.ravel(), (expected - 15) * 1000, atol=0.05)


def test_a_finer_factor_is_resampled_by_average_or_mode(tmp_path):
    fine = np.tile([[1, 1, 1], [1, 10, 1], [1, 1, 1]], GRID.shape).astype(np.uint8)
    path = write_raster(tmp_path / "f.tif", fine, TRANSFORM @ Affine.scale(1 / 3))
    assert_allclose(read_layers(path)[0].values, 2)
    assert_allclose(read_layers(path, categorical=True)[0].values, 1)


def test_undeclared_nodata_is_excluded_from_interpolation(tmp_path):
    coarse = np.full((10, 12), 5.5)
    coarse[4, 4] = -9999
    [layer] = read_layers(write_raster(tmp_path / "f.tif", coarse, TRANSFORM @ Affine.scale(10)))
    assert np.isnan(layer.values).sum() == 100
    assert_allclose(layer.values[~np.isnan(layer.values)], 5.5)


def test_class_codes_are_distinguished_from_an_integer_quantity(tmp_path):
    codes = np.kron(
        np.random.default_rng(0).choice([11, 21, 41, 82, 90], (10, 12)), np.ones((10, 10))
    )
    first, second = read_layers(
        write_raster(tmp_path / "f.tif", [codes, (simulate_hills() / 10).round()])
    )
    assert (first.name, list(first.classes), second.name, second.classes) == (
        "f_1",
        [11, 21, 41, 82, 90],
        "f_2",
        None,
    )
    assert read_layers(f"{tmp_path / 'f.tif'}|band=1|kind=quantity")[0].classes is None


def test_polygons_are_rasterised_by_their_column(tmp_path):
    halves = [
        shapely.box(WEST, SOUTH, WEST + 1800, NORTH),
        shapely.box(WEST + 1800, SOUTH, EAST, NORTH),
    ]
    path = write_shapes(tmp_path / "soil.gpkg", halves, soil=["sand", "clay"], depth=[0.5, 2])
    with pytest.raises(InputError, match="soil, depth"):
        read_layers(path)
    [soil], [depth] = read_layers(f"{path}|field=soil"), read_layers(f"{path}|field=DEPTH")
    assert [soil.classes[soil.values[0, column]] for column in (59, 60)] == ["sand", "clay"]
    assert list(depth.values[0, 59:61]) == [0.5, 2]


def test_ndvi_from_two_bands_warns_of_partial_coverage(run, inputs, tmp_path):
    red, nir = (
        write_raster(tmp_path / f"{v}.tif", np.full((75, 120), v, np.uint16)) for v in (1000, 3000)
    )
    result = run("terrain", dem=inputs["dem"], red=red, nir=nir, only=["ndvi"])
    assert_allclose(read_raster(result.folder / "ndvi.tif")[:75], 0.5)
    assert "25.0% of the DEM" in result.summary["warnings"][0]


def test_a_disjoint_factor_is_refused_with_both_extents(tmp_path):
    path = write_raster(
        tmp_path / "f.tif", simulate_hills(), Affine.translation(50_000, 0) @ TRANSFORM
    )
    with pytest.raises(InputError, match=r"x 550000 to 553600.*x 500000 to 503600"):
        read_layers(path)


@pytest.mark.parametrize("width", [0, 40])
def test_rivers_as_lines_or_polygons_have_their_true_length(tmp_path, width):
    line = shapely.LineString([(WEST + 100, SOUTH + 100), (WEST + 2500, SOUTH + 1900)])
    path = write_shapes(
        tmp_path / "r.gpkg", [line.buffer(width / 2, cap_style="flat") if width else line]
    )
    mask, _, lengths = read_rivers(Source(path), GRID)
    assert lengths.sum() == pytest.approx(3000 + width)
    assert 100 <= mask.sum() < 300


@needs_real_data
def test_real_class_rasters_are_recognised():
    directory = MAPS / "golestan-factors"
    grid, _ = read_dem(Source(directory / "Elevation.tif"), None, print)
    actual = {
        path.stem for path in directory.glob("*.tif") if read_layers(path, grid=grid)[0].classes
    }
    assert actual == {"Aspect", "Landuse", "Lithology"}


@pytest.mark.parametrize(
    ("name", "driver"),
    [("dem.asc", "AAIGrid"), ("dem.txt", "AAIGrid"), ("dem.vrt", "VRT"), ("dem.bil", "EHdr")],
)
def test_other_formats_give_the_same_heights(tmp_path, name, driver):
    rasterio.shutil.copy(
        write_raster(tmp_path / "dem.tif", simulate_hills().round(), crs=None),
        tmp_path / name,
        driver,
    )
    with pytest.raises(InputError, match="--dem-crs"):
        read_elevation(tmp_path / name)
    assert_array_equal(read_elevation(f"{tmp_path / name}|crs={UTM}")[0], simulate_hills().round())


def test_an_srtm_tile_is_read(tmp_path):
    heights = np.add.outer(np.arange(1201), np.arange(1201)).astype(">i2") + 1
    heights.astype(">i2").tofile(tmp_path / "N45E015.hgt")
    assert_array_equal(read_elevation(tmp_path / "N45E015.hgt")[0], heights)


@pytest.mark.parametrize(
    ("dem_crs", "crs"),
    [
        (UTM, "+proj=tmerc +lon_0=15 +k=0.9996 +x_0=500000 +datum=WGS84"),
        ('LOCAL_CS["site",UNIT["metre",1]]',) * 2,
    ],
)
def test_an_equivalent_crs_preserves_values(tmp_path, dem_crs, crs):
    grid, _ = read_dem(
        Source(write_raster(tmp_path / "d.tif", simulate_hills(), crs=dem_crs)), None, print
    )
    [layer] = read_layers(write_raster(tmp_path / "f.tif", simulate_hills(), crs=crs), grid=grid)
    assert_allclose(layer.values, simulate_hills(), rtol=1e-6)


@needs_real_data
def test_real_dems_in_esri_format_with_sea_and_in_feet(tmp_path):
    shutil.unpack_archive(MAPS / "calgary/original_esri_grids.zip", tmp_path)
    esri = next(p.parent for p in tmp_path.rglob("hdr.adf") if "dem" in p.parent.name.lower())
    assert_array_equal(read_elevation(esri)[0], read_elevation(MAPS / "calgary/dem.tif")[0])
    for name in ("dems/mumbai_mostly_sea.tif", "ernakulam-factors/dem.tif"):
        (heights, [warning]), raw = read_elevation(MAPS / name), read_raster(MAPS / name)
        assert "flat of zeros" in warning.cause and np.isnan(heights[raw == 0]).mean() > 0.95
        assert_array_equal(heights[raw != 0], raw[raw != 0])
    with pytest.raises(InputError, match="--z-unit"):
        read_elevation(MAPS / "dems/muncy_us_feet.tif")
