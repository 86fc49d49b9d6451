"""The temperature model in a run directory."""

from collections import defaultdict
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from spate.io.runs.saved_model import ModelHeader, open_model, write_model
from spate.settings.source import Source
from spate.temperature.encoding import Encoding
from spate.temperature.model import TemperatureModel, Weights

_CLIMATOLOGY_KEY = "typical_year"


class TemperatureHeader(ModelHeader):
    kind: Literal["temperature"] = "temperature"
    encoding: Encoding
    summed: list[str]
    networks: PositiveInt


def write_temperature_model(run_directory: Path, model: TemperatureModel) -> None:
    header = TemperatureHeader(
        encoding=model.encoding, summed=model.summed_columns, networks=len(model.weights)
    )
    arrays = {
        f"{index}.{name}": array
        for index, weights in enumerate(model.weights)
        for name, array in weights.items()
    }
    write_model(run_directory, header, arrays | {_CLIMATOLOGY_KEY: model.climatology})


def read_temperature_model(run: Source) -> TemperatureModel:
    with open_model(run, TemperatureHeader) as (header, arrays):
        climatology = arrays.pop(_CLIMATOLOGY_KEY).reshape(366, len(header.encoding.drivers))
        weights: dict[int, Weights] = defaultdict(dict)
        for key, array in arrays.items():
            index, _, name = key.partition(".")
            weights[int(index)][name] = array.astype(np.float32)
        if len(weights) != header.networks:
            raise ValueError(f"it has weights for {len(weights)} of {header.networks} networks")
        return TemperatureModel(list(weights.values()), header.encoding, climatology, header.summed)
