"""calibrated.gpkg: a basin model's layers, and a table of the parameters fitted to it."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyogrio

from spate.elements import Calibration, Element, LagReach, Reach, Reservoir, Subbasin
from spate.io.basin_models.validation import translate_validation_error
from spate.settings.source import Source

FILE_NAME, TABLE_NAME, FORMAT = "calibrated.gpkg", "calibration", 1
_ELEMENT_TYPES = {kind.__name__: kind for kind in (Element, Subbasin, Reach, LagReach, Reservoir)}


def write_calibration(path: Path, calibration: Calibration, elements: list[Element]) -> None:
    """`elements` are those that the file's layers do not describe. Each value is JSON."""
    content = {"format": FORMAT, **calibration.model_dump(mode="json")}
    content["elements"] = [{"type": type(e).__name__, **e.model_dump()} for e in elements]
    table = pd.DataFrame({"parameter": content.keys(), "value": map(json.dumps, content.values())})
    pyogrio.write_dataframe(table, path, TABLE_NAME)


def read_calibration(source: Source) -> tuple[Calibration, list[Element]]:
    source = replace(source, layername=TABLE_NAME)
    try:
        table = pyogrio.read_dataframe(source.path, TABLE_NAME)
        content = dict(zip(table["parameter"], map(json.loads, table["value"]), strict=True))
        version, definitions = content.pop("format"), content.pop("elements")
        is_newer = version > FORMAT
        types = [] if is_newer else [_ELEMENT_TYPES[entry.pop("type")] for entry in definitions]
    except ValueError, LookupError, TypeError, AttributeError, pyogrio.errors.DataLayerError:
        raise source.make_error(
            f"its table '{TABLE_NAME}' is damaged.", "Calibrate the model again."
        ) from None
    if is_newer:
        raise source.make_error(f"this model has format {version}.", "Update Spate to open it.")
    with translate_validation_error(source, "the calibration"):
        elements = [kind(**entry) for kind, entry in zip(types, definitions, strict=True)]
        return Calibration(**content), elements
