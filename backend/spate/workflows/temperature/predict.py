"""`spate predict`: the saved model of a temperature run, applied to new series."""

from dataclasses import dataclass

import numpy as np

from spate.errors import InputError, cite_flag
from spate.io.runs.summary import Summary
from spate.report.page import Section
from spate.report.temperature.predictions import build_predictions_picture
from spate.settings import PredictSettings
from spate.temperature.dataset import Dataset, build_dataset
from spate.temperature.encoding import Encoding
from spate.temperature.model import TemperatureModel
from spate.workflows.protocol import Context, Result
from spate.workflows.temperature.steps.model_storage import read_temperature_model
from spate.workflows.temperature.steps.outputs import write_predictions
from spate.workflows.temperature.steps.stations import Stations, load_stations

# `spate check` must work before PyTorch is installed.
lazy from spate.temperature.lstm import Ensemble


@dataclass(frozen=True)
class PredictInputs:
    model: TemperatureModel
    dataset: Dataset


class PredictSummary(Summary):
    days: int


def load_inputs(settings: PredictSettings, context: Context) -> PredictInputs:
    model = read_temperature_model(settings.model)
    encoding, driver_names = model.encoding, model.encoding.driver_names
    context.add_note("model", f"It predicts {encoding.target.name} from {', '.join(driver_names)}.")
    summed_columns = [name for name in model.summed_columns if name in driver_names]
    stations = load_stations(settings, summed_columns, context)
    _require_model_inputs(settings, stations, encoding)
    dataset = build_dataset(stations.series, stations.attributes, encoding, model.climatology)
    if not dataset.has_drivers.any():
        raise settings.series.make_error(
            f"no day has all of {', '.join(driver_names)}.", "Fill the gaps."
        )
    context.add_note("series", f"{dataset.has_drivers.sum():,} days have every driver.")
    return PredictInputs(model, dataset)


def run(
    settings: PredictSettings, inputs: PredictInputs, context: Context
) -> Result[PredictSummary]:
    context.progress.start_stage("Predicting", 0.9)
    dataset, target = inputs.dataset, inputs.model.encoding.target.name
    ensemble = Ensemble.from_weights(inputs.model.weights, inputs.model.encoding)
    rows = np.flatnonzero(dataset.has_drivers)
    predictions = dataset.days.loc[rows].assign(predicted=ensemble.predict_rows(dataset, rows))
    write_predictions(context.output_directory, predictions, with_station=bool(settings.station))
    summary = PredictSummary(
        title=f"Predicted {target}",
        headline=[
            f"predictions.csv has {rows.size:,} days. The first weeks lean on a typical year, as "
            "their past is unknown."
        ],
        days=rows.size,
    )
    picture = build_predictions_picture(predictions, target)
    return Result(summary, [Section("The predictions", [picture])])


def _require_model_inputs(
    settings: PredictSettings, stations: Stations, encoding: Encoding
) -> None:
    unknown_stations = [name for name in stations.series if name not in encoding.station_names]
    if encoding.station_names and unknown_stations:
        raise InputError(
            f"the model was trained on the stations {', '.join(encoding.station_names)}, and not "
            f"on {unknown_stations[0]}.",
            t"Give a {cite_flag('station')} column that has only those names.",
            path=settings.series.path,
            setting="station",
        )
    columns = {column for series in stations.series.values() for column in series}
    if missing := [name for name in encoding.driver_names if name not in columns]:
        raise settings.series.make_error(
            f"the model needs {', '.join(missing)}.", "Add a column for each of these drivers."
        )
    if missing := [name for name in encoding.attribute_names if name not in stations.attributes]:
        raise InputError(
            f"The model needs {', '.join(missing)} for each station.",
            t"Give a table of these attributes as {cite_flag('static')}.",
            setting="static",
        )
