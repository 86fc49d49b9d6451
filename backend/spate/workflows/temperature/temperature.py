"""`spate temperature`: an LSTM of a river's temperature, its drivers and their lags."""

from dataclasses import asdict
from functools import partial

import pandas as pd

from spate.io.runs.summary import Record, Summary
from spate.io.tables.writer import write_csv
from spate.report.temperature.coverage import build_data_section
from spate.report.temperature.drivers import build_drivers_section
from spate.report.temperature.headline import compose_headline
from spate.report.temperature.skill import build_heatwave_section, build_skill_section
from spate.settings import TemperatureSettings
from spate.temperature.evaluation import measure_skill, predict_test_period
from spate.temperature.interpretation import DriverResponse, Explainer
from spate.temperature.model import TemperatureModel
from spate.workflows.protocol import Context, Result
from spate.workflows.temperature.steps.model_storage import write_temperature_model
from spate.workflows.temperature.steps.outputs import write_predictions, write_station_layer
from spate.workflows.temperature.steps.stations import load_stations
from spate.workflows.temperature.steps.training_inputs import (
    TrainingInputs,
    prepare_training_inputs,
)

# `spate check` must work before PyTorch is installed.
lazy from spate.temperature.lstm import Ensemble, train_ensemble

_MAX_EXPLAINED_DRIVERS = 4
_TYPICAL_EPOCH_COUNT = 12  # for the progress estimate


class SkillRecord(Record):
    rmse: float
    nse: float
    baseline_rmse: float
    baseline_nse: float
    heatwave_observed: float
    heatwave_predicted: float
    heatwave_warmed: float


class StationRecord(SkillRecord):
    top_driver: str


class TemperatureSummary(SkillRecord, Summary):
    air_temperature: str
    importance: dict[str, float]
    stations: dict[str, StationRecord]
    validation_rmse: list[float]  # of each network


def load_inputs(settings: TemperatureSettings, context: Context) -> TrainingInputs:
    stations = load_stations(settings, settings.summed, context, summed_setting="summed")
    inputs = prepare_training_inputs(settings, stations)
    train_count, test_count = inputs.periods.train_day_count, inputs.periods.test_rows.size
    context.add_note("series", f"The drivers are {', '.join(inputs.encoding.driver_names)}.")
    context.add_note("test_from", f"{train_count:,} training days and {test_count:,} test days.")
    return inputs


def run(
    settings: TemperatureSettings, inputs: TrainingInputs, context: Context
) -> Result[TemperatureSummary]:
    directory, progress = context.output_directory, context.progress
    dataset, encoding, periods = inputs.dataset, inputs.encoding, inputs.periods
    target, air = encoding.target.name, inputs.air_temperature
    ensemble, validation_rmses = _train_model(settings, inputs, context)

    progress.start_stage("Predicting", 0.65)
    air_column = encoding.driver_names.index(air)
    predictions = predict_test_period(ensemble, dataset, periods, air_column, settings.warming)
    write_predictions(directory, predictions, with_station=bool(settings.station))
    skill = measure_skill(predictions)

    progress.start_stage("Ranking the drivers", 0.78)
    explainer = Explainer(
        ensemble, dataset, periods.test_rows, settings.seed, settings.shuffle == "days"
    )
    importance = explainer.compute_importance()
    write_csv(directory / "importance.csv", importance.reset_index(names="name"))
    ranked_drivers = explainer.rank_drivers(importance)
    station_records = {
        station: StationRecord(
            **asdict(measure_skill(days)),
            top_driver=explainer.find_top_driver(days.index.to_numpy())
            if len(inputs.stations.series) > 1
            else ranked_drivers[0],
        )
        for station, days in predictions.groupby("station")
    }
    station_table = pd.DataFrame(map(dict, station_records.values()), list(station_records))
    write_csv(directory / "stations.csv", station_table.reset_index(names="station"))
    layers = []
    if inputs.stations.locations is not None:
        layers.append(write_station_layer(directory, inputs.stations.locations, station_table))

    columns = [encoding.driver_names.index(name) for name in ranked_drivers]
    responses, surface = _explain_drivers(explainer, columns[:_MAX_EXPLAINED_DRIVERS], context)

    scenario = f"'{air}' {settings.warming:g} °C higher"
    summary = TemperatureSummary(
        title=f"What drives {target}",
        headline=compose_headline(target, skill, importance, responses[0], air, scenario),
        layers=layers,
        **asdict(skill),
        air_temperature=air,
        importance=importance["importance"].to_dict(),
        stations=station_records,
        validation_rmse=validation_rmses,
    )
    sections = [
        build_skill_section(predictions, station_table, target, air),
        build_drivers_section(importance, encoding, responses, surface),
        build_heatwave_section(station_table, scenario),
        build_data_section(
            inputs.stations.series,
            [target, *encoding.driver_names],
            pd.Timestamp(settings.test_from),
        ),
    ]
    return Result(summary, sections)


def _train_model(
    settings: TemperatureSettings, inputs: TrainingInputs, context: Context
) -> tuple[Ensemble, list[float]]:
    """Train and save the ensemble, and return it with each network's validation RMSE."""
    context.progress.start_stage("Training", 0.55)
    on_epoch = partial(context.progress.tick, _TYPICAL_EPOCH_COUNT * settings.networks)
    ensemble, validation_rmses = train_ensemble(
        inputs.dataset, inputs.encoding, inputs.periods, settings.seed, on_epoch
    )
    model = TemperatureModel(
        weights=[network.export_weights() for network in ensemble.networks],
        encoding=inputs.encoding,
        climatology=inputs.climatology,
        summed_columns=inputs.stations.summed_columns,
    )
    write_temperature_model(context.output_directory, model)
    return ensemble, validation_rmses


def _explain_drivers(
    explainer: Explainer, columns: list[int], context: Context
) -> tuple[list[DriverResponse], pd.DataFrame | None]:
    """The response to each of `columns` and the surface of the first two; writes their lags."""
    context.progress.start_stage("Computing the importance of each lag", 0.95)
    responses = list(map(explainer.compute_response, context.progress.track(columns, len(columns))))
    lags = pd.DataFrame({response.driver.name: response.lag_importance for response in responses})
    write_csv(context.output_directory / "lag_importance.csv", lags.reset_index(names="lag"))
    return responses, explainer.compute_surface(*columns[:2]) if len(columns) > 1 else None
