"""The settings of the river temperature commands."""

from datetime import date
from typing import Literal

from spate.settings.base import File, RunDirectory, SeededSettings, Settings, define_option


class StationSettings(Settings):
    needs_torch = True

    series: File = define_option("Series", "A table of dates and drivers, daily or finer.")
    station: str | None = define_option(
        "Station column", "If the table has several stations.", None, column_of="series"
    )
    static: File | None = define_option(
        "Station attributes",
        "A table or point layer with a row for each station. With coordinates, they are mapped.",
        None,
    )


class TemperatureSettings(SeededSettings, StationSettings):
    """Fit an LSTM to a river's temperature, and show what drives it and with what lag.

    The target can be any column, such as discharge. Every other numeric column is a driver.
    """

    command = "temperature"
    title = "River temperature"

    target: str = define_option(
        "Target column", "What to predict. Its past is never an input.", column_of="series"
    )
    test_from: date = define_option(
        "Test from", "The first day, as YYYY-MM-DD, of the period that the model never sees."
    )
    warming: float = define_option(
        "Warming (°C)", "Added to the air temperature, to see heatwaves change.", 2, ge=0
    )
    air_temperature: str | None = define_option(
        "Air temperature column",
        "Unless given, found by name or by correlation.",
        None,
        advanced=True,
        column_of="series",
    )
    validate_from: date | None = define_option(
        "Validate from",
        "Where the period that stops training begins. Unless given, each network has its own.",
        None,
        advanced=True,
    )
    exclude: tuple[str, ...] = define_option(
        "Columns to leave out", "A column that is not a driver.", (), advanced=True
    )
    summed: tuple[str, ...] = define_option(
        "Columns to sum by day", "Beside those named as rain or radiation.", (), advanced=True
    )
    interval: tuple[str, ...] = define_option(
        "Columns on an interval scale",
        "Never negative, but to be changed by an offset and not a factor.",
        (),
        advanced=True,
    )
    shuffle: Literal["windows", "days"] = define_option(
        "What importance shuffles",
        "Whole windows between samples, or days within each window.",
        "windows",
        advanced=True,
    )
    networks: int = define_option(
        "Networks", "How many LSTMs to average.", 4, ge=1, le=20, advanced=True
    )
    plain_inputs: bool = define_option(
        "Plain inputs", "No season, and no logarithm of skewed drivers.", False, advanced=True
    )


class PredictSettings(StationSettings):
    """Predict new series with the model of a river temperature run."""

    command = "predict"
    title = "Predict with a temperature model"

    model: RunDirectory = define_option("Temperature run", "The folder that holds the model.")
