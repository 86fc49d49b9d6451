"""Inputs at and beyond each size limit, and malformed inputs."""

import contextlib
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st

import spate
from helpers import GRID, make_cell_points, simulate_hills, write_raster, write_series, write_shapes
from spate import InputError
from spate.io.layers.assets import read_asset
from spate.io.layers.factors import read_factors
from spate.io.rasters.dem import read_dem
from spate.io.tables.reader import read_table
from spate.io.tables.series import read_series
from spate.io.vectors.reader import read_layer
from spate.settings.source import Source
from spate.workflows.maps.steps.model_storage import load_model

FORMAT_1_MAP = Path(__file__).with_name("format-1") / "map"


def write_classes(path, class_count):
    return write_raster(path, np.arange(12000.0).reshape(GRID.shape) % class_count)


def test_band_limit(tmp_path):
    def read_bands(band_count):
        path = write_raster(tmp_path / "f.tif", np.zeros((band_count, *GRID.shape), np.uint8))
        return list(read_factors(Source(path), GRID, False, print))

    assert len(read_bands(200)) == 200
    with pytest.raises(InputError, match=r"201 bands.*limit is 200"):
        read_bands(201)


def test_class_limit(tmp_path):
    def read_classes(class_count):
        source = Source(write_classes(tmp_path / "f.tif", class_count))
        return next(read_factors(source, GRID, True, print)).classes

    assert len(read_classes(250)) == 250
    with pytest.raises(InputError, match="at most 250"):
        read_classes(251)


def test_feature_limit(run, inputs, default_run, tmp_path, monkeypatch):
    classes = write_classes(tmp_path / "classes.tif", 250)
    with pytest.raises(InputError, match="limit is 1,000"):
        run("map", **inputs | {"categorical": [f"c{k}={classes}" for k in range(5)]})
    feature_count = 4  # rain, and three classes of cover
    monkeypatch.setattr("spate.workflows.maps.steps.feature_selection.MAX_FEATURES", feature_count)
    assert run("map", **inputs).summary["auc_spatial"] > 0.5
    monkeypatch.setattr(
        "spate.workflows.maps.steps.feature_selection.MAX_FEATURES", feature_count - 1
    )
    with pytest.raises(InputError, match=f"{feature_count} features"):
        run("map", **inputs)


def test_record_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("spate.io.vectors.reader.MAX_RECORDS", 9)
    assert (
        len(read_layer(Source(write_shapes(tmp_path / "9.gpkg", make_cell_points(range(9)))))) == 9
    )
    with pytest.raises(InputError, match="10 records; the limit is 9"):
        read_layer(Source(write_shapes(tmp_path / "10.gpkg", make_cell_points(range(10)))))


def test_cell_limit(inputs, monkeypatch):
    monkeypatch.setattr("spate.io.rasters.dem.MAX_CELLS", 12_000)
    assert read_dem(Source(inputs["dem"]), None, print)[1].size == 12_000
    monkeypatch.setattr("spate.io.rasters.dem.MAX_CELLS", 11_999)
    with pytest.raises(InputError, match=r"12,000 cells.*11,999 cells"):
        read_dem(Source(inputs["dem"]), None, print)


def test_table_size_limit(tmp_path, monkeypatch):
    source = Source(tmp_path / "table.csv")
    with source.path.open("wb") as file:
        file.truncate(1_100_000_000)
    with pytest.raises(InputError, match="1,100 MB"):
        read_table(source)
    byte_count = source.path.write_bytes(b"a,b\n1,2\n")
    monkeypatch.setattr("spate.io.tables.reader.MAX_BYTES", byte_count)
    assert read_table(source).shape == (1, 2)
    monkeypatch.setattr("spate.io.tables.reader.MAX_BYTES", byte_count - 1)
    with pytest.raises(InputError, match="the limit"):
        read_table(source)


def test_column_limit(tmp_path, monkeypatch):
    def read_columns(column_count):
        table = pd.DataFrame(np.ones((1, column_count))).add_prefix("c")
        table.to_csv(tmp_path / "table.csv", index=False)
        return read_table(Source(tmp_path / "table.csv"))

    with pytest.raises(InputError, match="5,001 cells; the limit is 5,000"):
        read_columns(5_001)
    monkeypatch.setattr("spate.io.tables.reader.MAX_COLUMNS", 50)
    assert read_columns(50).shape == (1, 50)


def test_time_step_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("spate.io.tables.series.MAX_STEPS", 9)
    assert len(read_series(Source(write_series(tmp_path / "a.csv", q=range(10))), print)) == 10
    with pytest.raises(InputError, match="too many steps"):
        read_series(Source(write_series(tmp_path / "b.csv", q=range(11))), print)


def test_design_size_limit(tmp_path):
    ranges = tmp_path / "ranges.csv"
    ranges.write_text("parameter,min,max\n" + "".join(f"p{k},0,1\n" for k in range(99)))

    def check_design(samples):
        return spate.check(spate.DesignSettings.parse({"ranges": ranges, "samples": samples}))

    assert "runs of 99 parameters" in check_design(30_003)["ranges"]
    for samples, cause in {30_004: "too large a design", 10**7: "less than or equal"}.items():
        with pytest.raises(InputError, match=cause):
            check_design(samples)


def test_an_unsupported_workbook_format_is_refused(tmp_path):
    (tmp_path / "old.xls").write_bytes(b"\xd0\xcf\x11\xe0")
    with pytest.raises(InputError, match="as CSV or xlsx"):
        read_table(Source(tmp_path / "old.xls"))


def test_a_band_name_cannot_escape_the_run_directory(run, inputs, tmp_path):
    with rasterio.open(
        write_raster(tmp_path / "f.tif", [simulate_hills(), simulate_hills()]), "r+"
    ) as file:
        file.descriptions = "/../../../escaped", "..\\..\\escaped"
    result = run("terrain", dem=inputs["dem"], factor=[tmp_path / "f.tif"])
    assert [path.parent for path in tmp_path.rglob("*escaped*")] == [result.folder] * 2


@pytest.mark.parametrize(
    "name", ["~$lock.xlsx", "x" * 5000, "a\0b", "f.tif|kind=classess"], ids=len
)
def test_an_invalid_path_is_an_input_error(run, name):
    with pytest.raises(InputError, match=r"no such file|quantity or classes"):
        run("terrain", dem=name)


def test_a_blank_amount_is_zero_but_text_is_refused(tmp_path):
    columns = {"people": ["4", "", "9"], "estimate": ["4", "", "about 9"]}
    path = write_shapes(tmp_path / "homes.gpkg", make_cell_points([1, 2, 3]), **columns)
    [(_, _, amounts)] = read_asset(Source(path, field="people"), GRID).amounts
    assert list(amounts) == [4, 0, 9]
    with pytest.raises(InputError, match="about 9"):
        read_asset(Source(path, field="estimate"), GRID)


TOKENS = 'x|y|lon|LAT|time|date|year|month|day|1|-2.5|1,5|1e999|45000|mm|-|"|(3)|é|\0|=1|'
TIMES = "2020-01-01|2020-01-02|01/02/2020|2020-01-01 24:00|9999-99-99|0001-01-01|12:00"
CELLS = st.sampled_from(f"{TOKENS}|{TIMES}".split("|"))
DELIMITERS = st.sampled_from(",;\t| ")
ENCODINGS = st.sampled_from(["utf-8", "utf-16", "cp1252"])


def write_rows(directory, rows, delimiter, encoding):
    path = directory / "generated.csv"
    path.write_bytes("\n".join(map(delimiter.join, rows)).encode(encoding))
    return Source(path)


@given(st.lists(st.integers(-89, 89), min_size=2, max_size=7), DELIMITERS, ENCODINGS)
def test_any_valid_layout_is_read(tmp_path_factory, values, delimiter, encoding):
    rows = [["date", "lon", "LAT", "débit"]]
    rows += [[f"2020-01-0{day}", "1", str(y), f"{y / 2}"] for day, y in enumerate(values, start=1)]
    source = write_rows(tmp_path_factory.getbasetemp(), rows, delimiter, encoding)
    table = read_table(source)
    assert [list(table.columns), *table.to_numpy().tolist()] == rows
    assert list(read_series(source, print)["débit"] * 2) == values
    assert list(read_layer(source).geometry.y) == values


@given(st.lists(st.lists(CELLS, max_size=4), max_size=7), DELIMITERS, ENCODINGS)
def test_any_layout_is_read_or_refused(tmp_path_factory, rows, delimiter, encoding):
    source = write_rows(tmp_path_factory.getbasetemp(), rows, delimiter, encoding)
    with contextlib.suppress(InputError):
        assert read_table(source).columns.is_unique
    with contextlib.suppress(InputError):
        assert read_series(source, lambda _: None).index.is_monotonic_increasing
    with contextlib.suppress(InputError):
        assert read_layer(source).crs is not None


@given(st.integers(0, 4_000), st.binary(max_size=9), st.booleans())
def test_a_corrupt_workbook_is_read_or_refused(tmp_path_factory, offset, patch, truncate):
    buffer, source = io.BytesIO(), Source(tmp_path_factory.getbasetemp() / "generated.xlsx")
    expected = {"a": ["1"], "b": ["2"]}
    pd.DataFrame(expected).to_excel(buffer, index=False)
    content = buffer.getvalue()
    source.path.write_bytes(content)
    assert read_table(source).to_dict("list") == expected
    tail = b"" if truncate else content[offset + len(patch) :]
    source.path.write_bytes(content[:offset] + patch + tail)
    with contextlib.suppress(InputError):
        assert read_table(source).to_dict("list") == expected


@given(st.data(), st.sampled_from([None, -1, 10**9, "x", [], {}, [[]], 0.5]))
def test_a_corrupt_model_header_is_read_or_refused(tmp_path_factory, data, value):
    source = Source(tmp_path_factory.getbasetemp() / "corrupt")
    shutil.copytree(FORMAT_1_MAP / "model", source.path / "model", dirs_exist_ok=True)
    header_path = source.path / "model/model.json"
    header = json.loads(header_path.read_bytes())
    assert len(load_model(source).features) == len(header["features"])
    mapping = data.draw(st.sampled_from([header, header["features"][0]]))
    mapping[data.draw(st.sampled_from(list(mapping)))] = value
    header_path.write_text(json.dumps(header))
    with contextlib.suppress(InputError):
        model = load_model(source)
        assert np.isfinite(model.estimator.predict(model.training)).all()


@pytest.mark.parametrize("name", ["summary.json", "scores.csv", "study.toml", "susceptibility.tif"])
def test_a_truncated_file_of_a_run_is_named(run, default_run, tmp_path, name):
    directory = shutil.copytree(default_run.folder, tmp_path / "map")
    (directory / name).write_bytes((directory / name).read_bytes()[:25])
    with pytest.raises(InputError, match=name):
        run("apply", model=directory, breaks=[0.1, 0.2, 0.3, 0.4])
