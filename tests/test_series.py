"""Reading time series: date and number formats, duplicates and missing values."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from helpers import SERIES, needs_real_data
from spate import InputError
from spate.io.tables.dates import parse_date_candidates
from spate.io.tables.numbers import parse_numbers
from spate.io.tables.series import read_series
from spate.io.tables.writer import write_csv
from spate.settings.source import Source

TIMES = pd.date_range("2021-10-10", periods=700, freq="1h", name="time")
CLEAN = pd.DataFrame({"54001": np.arange(700) / 4, "b": 1.5}, TIMES)


def read_csv_text(tmp_path, text, options="", warnings=None):
    (tmp_path / "series.csv").write_text(text, encoding="utf-8")
    return read_series(
        Source.parse(f"{tmp_path / 'series.csv'}{options}"),
        ([] if warnings is None else warnings).append,
    )


def assert_series_match(actual, expected=CLEAN):
    assert_frame_equal(actual, expected, check_freq=False, check_index_type=False)


@pytest.mark.parametrize(
    "date_format",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y%m%d%H%M",
        "%d-%b-%Y %H:%M",
    ],
)
def test_date_formats(tmp_path, date_format):
    assert_series_match(
        read_csv_text(tmp_path, CLEAN.to_csv(date_format=date_format, sep=";", decimal=","))
    )


@given(
    st.lists(st.integers(0, 3 * 10**9), min_size=1, max_size=5),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%m-%d-%Y %I:%M %p", "%d %B %Y", "%Y.%m.%d", "%Y%m%d%H"]),
)
def test_inferred_dates_equal_pandas_given_the_format(epoch_seconds, date_format):
    text = pd.to_datetime(pd.Series(epoch_seconds), unit="s").dt.strftime(date_format)
    [actual] = parse_date_candidates(text, "monthfirst" if date_format[1] == "m" else "dayfirst")
    assert list(actual) == list(pd.to_datetime(text, format=date_format, utc=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (["01/02/2020 24:00"], ["2020-02-02 00:00"]),
        (["01/02/55", "01/02/49"], ["1955-02-01 00:00", "2049-02-01 00:00"]),
        (["2020-01-02", "2020-01-02 01:00"], ["2020-01-02 00:00", "2020-01-02 01:00"]),
        (["01/02/2020", "01/13/2020"], ["2020-02-01 00:00", "invalid"]),
    ],
)
def test_dates_that_pandas_does_not_infer(text, expected):
    [actual] = parse_date_candidates(pd.Series(text), "dayfirst")
    assert list(actual.dt.strftime("%Y-%m-%d %H:%M").fillna("invalid")) == expected


@given(
    st.lists(st.floats(-1e8, 1e8), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_inferred_numbers_equal_pandas_given_the_locale(values, marks):
    text = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values]
    options = {"sep": ";", "header": None, "thousands": marks[0], "decimal": marks[1]}
    expected = pd.read_csv(io.StringIO("\n".join(text)), **options)[0]
    assert list(parse_numbers(pd.Series(text))) == pytest.approx(list(expected))


def test_date_and_clock_in_separate_columns(tmp_path):
    assert_series_match(
        read_csv_text(
            tmp_path,
            CLEAN.to_csv(date_format="%Y-%m-%d,%H:%M")
            .replace('"', "")
            .replace("time", "date,clock"),
        )
    )
    components = CLEAN.assign(Year=TIMES.year, Month=TIMES.month, Day=TIMES.day, Hour=TIMES.hour)
    assert_series_match(read_csv_text(tmp_path, components.to_csv(index=False)))


def test_unsorted_repeated_and_missing_rows(tmp_path):
    messy, expected = pd.concat([CLEAN.drop(TIMES[5]), CLEAN[:3]])[::-1], CLEAN.copy()
    expected.iloc[5], expected.loc[expected["54001"] == 2, "54001"] = np.nan, np.nan
    assert_series_match(read_csv_text(tmp_path, messy.replace(2.0, -999).to_csv()), expected)


def test_a_row_of_units_is_not_the_header(tmp_path):
    assert_series_match(
        read_csv_text(tmp_path, CLEAN.to_csv().replace("54001,b\n", "a,b\n-,m³/s,[mm]\n")),
        CLEAN.rename(columns={"54001": "a"}),
    )


def test_daylight_saving(tmp_path):
    local, warnings = CLEAN.tz_localize("UTC").tz_convert("Europe/Berlin"), []
    assert_series_match(read_csv_text(tmp_path, local.to_csv()))
    assert_series_match(
        read_csv_text(tmp_path, local.tz_localize(None).to_csv(), "|timezone=Europe/Berlin")
    )
    assert (
        read_csv_text(tmp_path, local.tz_localize(None).to_csv(), "", warnings)["54001"]
        .isna()
        .sum()
        == 1
    )
    assert "timezone=" in warnings[0].remedy


def test_an_ambiguous_date_order_requires_the_dates_option(tmp_path):
    text = CLEAN[:60].to_csv(date_format="%d/%m/%Y %H:%M")
    with pytest.raises(InputError, match="dates=dayfirst"):
        read_csv_text(tmp_path, text)
    assert_series_match(read_csv_text(tmp_path, text, "|dates=dayfirst"), CLEAN[:60])


@pytest.mark.parametrize(
    ("row", "message"),
    [("2021-10-10 00:20:00,1,1", "time step is 1 h"), ("2201-10-10 00:00:00,1,1", "mistyped year")],
)
def test_a_misaligned_or_distant_time_is_refused(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read_csv_text(tmp_path, CLEAN.to_csv() + row)


def test_a_name_like_a_formula_stays_text_and_reads_back(tmp_path):
    table = CLEAN.rename(columns={"b": "=1+1"})
    write_csv(tmp_path / "out.csv", table.reset_index())
    text = (tmp_path / "out.csv").read_text()
    assert ",'=1+1" in text
    assert_series_match(read_csv_text(tmp_path, text), table)


@needs_real_data
@pytest.mark.parametrize(
    ("name", "column", "time", "value"),
    [
        ("gkd_abfluss_15325004.csv", "Mittelwert", "1978-11-02", 0.32),
        ("gkd_watertemp_16005701_ezw.csv", "Wassertemperatur [°C]", "2025-12-26 00:30", 4.2),
        ("grdc_9104020.day", "Original", "1887-11-03", 74),
        ("usgs_RDB1Example.txt", "01_00060_00003", "2012-09-18", 1470),
    ],
)
def test_agency_exports(name, column, time, value):
    assert read_series(Source(SERIES / "agency-exports" / name), print).loc[time, column] == value


def test_spreadsheet_serial_dates(tmp_path):
    days, warnings = (TIMES - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D"), []
    assert_series_match(
        read_csv_text(tmp_path, CLEAN.set_axis(days.round(5).rename("Date")).to_csv(), "", warnings)
    )
    assert "from 2021-10-10" in warnings[0].cause


def test_duplicate_column_names_are_numbered(tmp_path):
    actual = read_csv_text(tmp_path, CLEAN.to_csv().replace("54001", "b"))
    assert_series_match(actual, CLEAN.set_axis(["b", "b (2)"], axis=1))


def test_a_gauge_that_starts_late_is_missing_and_not_zero(tmp_path):
    late = CLEAN.assign(b=CLEAN["b"].where(TIMES[600] < TIMES))
    assert_series_match(read_csv_text(tmp_path, late.to_csv()), late)
