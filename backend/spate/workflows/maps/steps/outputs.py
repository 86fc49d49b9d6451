"""The rasters of a susceptibility model, whether just fitted or saved."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from spate.compute import Array
from spate.io.rasters.geotiff import Band
from spate.io.runs.summary import Layer, list_legend_entries
from spate.report import colours
from spate.susceptibility.classes import classify
from spate.susceptibility.model import SusceptibilityModel
from spate.terrain.cells import Cells
from spate.workflows.maps.steps.features import FeatureSource
from spate.workflows.maps.steps.rasters import WrittenRasters, write_rasters
from spate.workflows.protocol import Context

_HILLSHADE_BAND = Band("Hillshade", "uint8", 0)
_HILLSHADE_LAYER = Layer(path="hillshade.tif", title="Hillshade", visible=True, relief=True)


@dataclass(frozen=True)
class Tile:
    cells: Cells
    x: Array
    rasters: dict[str, Array]  # the values of the outputs that are already computed


@dataclass(frozen=True)
class RasterOutput:
    band: Band
    compute: Callable[[Tile], Array]
    ramp: colours.Ramp | None = None
    columns: Array = field(default_factory=lambda: np.array([], int))  # the features that it reads


def define_class_band(title: str, legend: colours.Legend) -> Band:
    return Band(title, "uint8", 255 if 0 in legend else 0, legend=legend)


def define_outputs(model: SusceptibilityModel, with_driver: bool) -> dict[str, RasterOutput]:
    outputs = {
        "susceptibility": RasterOutput(
            Band("Susceptibility score"),
            lambda tile: model.predict(tile.x),
            colours.SCORE,
            model.required_columns,
        ),
        "classes": RasterOutput(
            define_class_band("Flood susceptibility", colours.CLASSES),
            lambda tile: classify(tile.rasters["susceptibility"], model.breaks),
        ),
    }
    if model.refits:
        outputs["uncertainty"] = RasterOutput(
            Band("Uncertainty"), lambda tile: model.compute_uncertainty(tile.x), colours.UNCERTAINTY
        )
    if model.applicability:
        outputs["applicability"] = RasterOutput(
            define_class_band("Area of applicability", colours.APPLICABILITY),
            lambda tile: model.is_applicable(tile.x),
        )
    if model.evidence or model.is_terrain_only:
        outputs["evidence"] = RasterOutput(
            define_class_band("Evidence", colours.EVIDENCE),
            lambda tile: model.classify_evidence(tile.x),
        )
    if with_driver and model.theme_columns:
        legend = colours.make_categorical_legend(dict(enumerate(model.theme_columns, start=1)))
        outputs["driver"] = RasterOutput(
            define_class_band("Main driver", legend),
            lambda tile: model.find_main_driver(model.explainer.compute_path_contributions(tile.x)),
        )
    return outputs


def write_outputs(
    source: FeatureSource, outputs: Mapping[str, RasterOutput], context: Context
) -> WrittenRasters:
    area = source.area
    columns = np.unique(np.concatenate([output.columns for output in outputs.values()]))

    def compute_tile(cells: Cells) -> dict[str, Array]:
        tile = Tile(cells, source.build_matrix(cells, columns), {})
        for name, output in outputs.items():
            tile.rasters[name] = output.compute(tile)
        return tile.rasters | {"hillshade": area.surface.compute_hillshade(cells)}

    bands = {name: output.band for name, output in outputs.items()} | {"hillshade": _HILLSHADE_BAND}
    return write_rasters(area, area.valid_mask, bands, compute_tile, context)


def list_layers(outputs: Mapping[str, RasterOutput]) -> list[Layer]:
    """From the top down, with the classes visible over the hillshade."""
    layers = {
        name: Layer(
            path=f"{name}.tif",
            title=output.band.title,
            legend=list_legend_entries(output.band.legend) or None,
            ramp=output.ramp,
        )
        for name, output in outputs.items()
    }
    classes = layers.pop("classes").update(visible=True)
    return [*layers.values(), classes, _HILLSHADE_LAYER]
