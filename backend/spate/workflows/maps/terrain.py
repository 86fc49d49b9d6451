"""`spate terrain`: a raster for each factor."""

from dataclasses import dataclass

from spate.compute import Array
from spate.io.rasters.geotiff import Band
from spate.io.runs.summary import Layer, Summary, list_legend_entries
from spate.report import colours
from spate.report.maps.factors import build_factor_section
from spate.settings import TerrainSettings
from spate.terrain.catalogue import FactorDefinition
from spate.terrain.cells import Factor
from spate.workflows.maps.steps.rasters import write_rasters
from spate.workflows.maps.steps.study_area import StudyArea, load_study_area
from spate.workflows.protocol import Context, Result

_STREAM_LEGEND = {0: ("Land", "#ffffff"), 1: ("Stream", "#1f78b4")}


@dataclass(frozen=True)
class TerrainInputs:
    area: StudyArea
    definitions: list[FactorDefinition]


class TerrainSummary(Summary):
    factors: list[str]
    area_km2: float
    stream_area_km2: float


def load_inputs(settings: TerrainSettings, context: Context) -> TerrainInputs:
    area = load_study_area(settings, settings.stream_area, context)
    definitions = area.list_definitions(with_context=bool(settings.only))
    definitions += area.catalogue.list_display_layers()
    if settings.only:
        definitions = area.select_definitions(definitions, settings.only)
        area.user_factors = {n: f for n, f in area.user_factors.items() if n in settings.only}
    return TerrainInputs(area, definitions)


def run(settings: TerrainSettings, inputs: TerrainInputs, context: Context) -> Result:
    area, definitions = inputs.area, inputs.definitions
    context.progress.start_stage("Deriving the factors", 0.4)
    factors = area.create_factors(definitions, context, len(definitions) + len(area.user_factors))

    context.progress.start_stage("Writing the factors", 0.9)
    bands = {name: _define_band(factor) for name, factor in factors.items()}
    previews = write_rasters(
        area,
        area.dem_mask,
        bands,
        lambda cells: {name: factor.evaluate(cells) for name, factor in factors.items()},
        context,
    ).previews.rasters
    area_km2 = area.compute_area_km2(area.dem_mask)
    summary = TerrainSummary(
        title="Terrain factors",
        headline=[
            f"{len(factors)} layers cover {area_km2:,.1f} km² in cells of "
            f"{area.spacing.size:.3g} m."
        ],
        layers=[
            _define_layer(name, band, previews[name], len(bands) == 1 or name == "elevation")
            for name, band in bands.items()
        ],
        factors=list(factors),
        area_km2=area_km2,
        stream_area_km2=area.stream_area,
    )
    return Result(summary, [build_factor_section(factors, previews, area.spacing)])


def _define_band(factor: Factor) -> Band:
    if factor.name == "hillshade":
        return Band(factor.title, "uint8", 0)
    if factor.name == "streams":
        return Band(factor.title, "uint8", 255, legend=_STREAM_LEGEND)
    legend = colours.make_categorical_legend(factor.classes or {})
    return Band(factor.title, unit=factor.unit, legend=legend)


def _define_layer(name: str, band: Band, preview: Array, visible: bool) -> Layer:
    layer = Layer(path=f"{name}.tif", title=band.title, visible=visible)
    if name == "hillshade":
        return layer.update(visible=True, relief=True)
    if band.legend:
        return layer.update(legend=list_legend_entries(band.legend))
    return layer.update(ramp=colours.make_quantile_ramp(preview))
