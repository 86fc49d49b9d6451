"""`spate explain`: the exact contribution of each factor at chosen points."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field

from spate.compute import Array
from spate.errors import InputError, InputWarning
from spate.io.grid import format_bounds
from spate.io.runs.summary import Layer, Record, Summary, list_legend_entries
from spate.io.tables.writer import write_workbook
from spate.io.vectors.geopackage import write_layer
from spate.io.vectors.reader import read_vector
from spate.report import colours
from spate.report.maps.explanation import build_point_section
from spate.settings import ExplainSettings
from spate.susceptibility.classes import CLASS_NAMES, classify
from spate.susceptibility.fallback import to_log_odds
from spate.susceptibility.features import group_columns
from spate.susceptibility.model import SusceptibilityModel
from spate.terrain.cells import Cells, Factor
from spate.workflows.maps.steps.saved_run import SavedMapRun, load_saved_run
from spate.workflows.protocol import Context, Result

MAX_POINTS = 5_000
_MAX_REPORT_POINTS = 12
_LAYER = Layer(
    path="places.gpkg",
    title="Explained places",
    visible=True,
    legend=list_legend_entries(colours.CLASSES),
    field="class",
)


@dataclass(frozen=True)
class ExplainInputs:
    saved: SavedMapRun
    points: pd.DataFrame  # those on the map: `place`, their number from 1, and `x` and `y`
    cells: Cells


class Contribution(Record):
    factor: str
    title: str
    theme: str
    value: str
    contribution: float


class ExplainedPoint(Record):
    model_config = ConfigDict(serialize_by_alias=True)
    place: int
    x: float
    y: float
    score: float
    class_code: int = Field(alias="class")
    main_driver: str
    evidence: int | None = None  # as in evidence.tif
    contributions: list[Contribution]


class ExplainSummary(Summary):
    scale: str
    baseline: float
    places: list[ExplainedPoint]


def load_inputs(settings: ExplainSettings, context: Context) -> ExplainInputs:
    saved = load_saved_run(settings.model, None, context)
    area, setting = saved.area, "places" if settings.places else "place"
    xy = np.reshape(settings.place, (-1, 2))
    if settings.places:
        points = read_vector(settings.places, area.grid).representative_point()
        xy = np.r_[xy, points.bounds.iloc[:, :2]]
    if len(xy) > MAX_POINTS:
        raise InputError(
            f"{len(xy):,} places are too many to explain.",
            f"Give at most {MAX_POINTS:,}.",
            setting=setting,
        )
    index = area.grid.locate_cells(*xy.T)
    on_map = (index >= 0) & area.valid_mask.take(index)
    if not on_map.any():
        raise InputError(
            f"No place is on the map, which spans {format_bounds(area.grid.bounds)} in its CRS.",
            "Check the coordinates.",
            setting=setting,
        )
    if not on_map.all():
        cause = f"{np.sum(~on_map):,} of the {on_map.size:,} places are not on the map."
        context.progress.warn(InputWarning(cause, setting=setting))
    context.add_note(setting, f"{on_map.sum():,} places are on the map.")
    table = pd.DataFrame({"place": np.arange(len(xy)) + 1, "x": xy[:, 0], "y": xy[:, 1]})
    return ExplainInputs(saved, table[on_map], area.get_cells(index[on_map]))


def run(settings: ExplainSettings, inputs: ExplainInputs, context: Context) -> Result:
    model, cells, directory = inputs.saved.model, inputs.cells, context.output_directory
    context.progress.start_stage("Deriving the factors", 0.6)
    source = inputs.saved.derive_features(context)
    x = source.build_matrix(cells, model.required_columns)

    context.progress.start_stage("Explaining", 0.9)
    shap, scores = model.explainer.compute_shap(x), model.predict(x)
    points = inputs.points.assign(score=scores, **{"class": classify(scores, model.breaks)})
    factor_columns = group_columns(model.features, "factor", model.estimator.used_columns)
    contributions = pd.concat(
        _tabulate_factor(source.factors[name], inputs, shap[:, columns].sum(axis=1))
        for name, columns in factor_columns.items()
    )
    if model.fallback:
        contributions = pd.concat([contributions, _tabulate_fallback(model, inputs, x)])
    by_theme = contributions.groupby(["place", "theme"])["contribution"].sum().unstack()
    points["main_driver"] = by_theme.abs().idxmax(axis=1).to_numpy()
    if model.evidence or model.is_terrain_only:
        points["evidence"] = model.classify_evidence(x).astype(int)
    contributions = contributions.sort_values("contribution", key=abs, ascending=False)
    contributions = contributions.sort_values("place", kind="stable")
    sheets = {"Contributions": contributions, "Places": points}
    write_workbook(directory / "contributions.xlsx", sheets)
    geometry = gpd.points_from_xy(points["x"], points["y"], crs=source.area.grid.crs)
    write_layer(gpd.GeoDataFrame(points, geometry=geometry), directory / _LAYER.path, index=False)

    tables = [table for _, table in contributions.groupby("place")]
    explained = [
        ExplainedPoint(**point, contributions=table.to_dict("records"))
        for point, table in zip(points.to_dict("records"), tables, strict=True)
    ]
    titles = [
        f"Place {point.place} scores {point.score:.2f}: {CLASS_NAMES[point.class_code - 1]}"
        for point in explained[:_MAX_REPORT_POINTS]
    ]
    summary = ExplainSummary(
        title="Why these places score as they do",
        headline=[
            f"{title}. Main driver: {point.main_driver}."
            for title, point in zip(titles, explained, strict=False)
        ],
        layers=[_LAYER],
        scale="log-odds" if model.estimator.log_odds else "score",
        baseline=model.explainer.baseline,
        places=explained,
    )
    sections = [
        build_point_section(title, table, summary.scale)
        for title, table in zip(titles, tables, strict=False)
    ]
    return Result(summary, sections)


def _tabulate_fallback(model: SusceptibilityModel, inputs: ExplainInputs, x: Array) -> pd.DataFrame:
    """What the terrain adds to the fitted model's log-odds, at the points where it adds any."""
    assert model.fallback is not None
    terrain_classes = classify(
        model.fallback.terrain.predict(x), np.array(model.fallback.parameters.terrain_breaks)
    )
    table = inputs.points[["place"]].assign(
        factor="terrain_fallback",
        title="Class by the terrain alone",
        theme="Terrain, where there is no survey",
        value=np.take(CLASS_NAMES, terrain_classes - 1),
        contribution=to_log_odds(model.predict(x)) - to_log_odds(model.estimator.predict(x)),
    )
    return table[table["contribution"].abs() > 1e-9]


def _tabulate_factor(factor: Factor, inputs: ExplainInputs, contributions: Array) -> pd.DataFrame:
    values = [
        factor.classes[int(value)] if factor.classes else f"{value:.4g} {factor.unit}".strip()
        for value in factor.evaluate(inputs.cells)
    ]
    return inputs.points[["place"]].assign(
        factor=factor.name,
        title=factor.title,
        theme=factor.theme,
        value=values,
        contribution=contributions,
    )
