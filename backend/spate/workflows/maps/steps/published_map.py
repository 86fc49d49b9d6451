"""A map by the published method, with the maps of both its models and their agreement."""

from functools import partial

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.io.rasters.geotiff import Band
from spate.learning.model import AdditiveModel
from spate.report import colours
from spate.report.maps.published import build_published_sections
from spate.report.maps.summary import CandidateFigures, MethodFigures
from spate.settings import MapSettings
from spate.susceptibility.capture import FloodRanks
from spate.susceptibility.classes import BREAK_METHODS, CLASS_NAMES, classify, compute_class_shares
from spate.susceptibility.explanation import find_leading_themes
from spate.susceptibility.features import Feature
from spate.susceptibility.model import SusceptibilityModel
from spate.susceptibility.published import TITLES, PublishedFit, fit_published, refit_published
from spate.susceptibility.validation import cross_validate
from spate.workflows.maps.steps.features import AreaSample
from spate.workflows.maps.steps.fitted_map import (
    FittedMap,
    MethodReport,
    TrainingData,
    ValidationInputs,
)
from spate.workflows.maps.steps.outputs import RasterOutput, Tile, define_class_band
from spate.workflows.maps.steps.rasters import WrittenRasters

_CLASS_CODES = np.arange(len(CLASS_NAMES)) + 1


def fit_published_map(settings: MapSettings, data: TrainingData) -> FittedMap:
    cells, source, column_count = data.cells, data.features.source, data.features.learner_count
    fit = fit_published(data.samples[cells.is_training], column_count, settings.seed, data.mapper)
    estimator = fit.best.selected_fit.model
    refit = partial(refit_published, column_count=column_count, seed=settings.seed)
    result = cross_validate(refit, data.samples, cells.folds, data.mapper)
    result = result.select_rows(cells.is_test)
    outputs = _PublishedOutputs(fit, source.features[:column_count], data.area_sample)
    scheme, breaks, fold_breaks = "quantile", outputs.breaks[fit.best.name, "quantile"], None
    if settings.classes == "capture":
        scheme, capture = "capture", np.array(settings.capture)
        ranks = FloodRanks.from_cross_validation(result, data.test_area)
        breaks = data.test_area.compute_breaks(estimator, ranks.estimate_area_shares(capture))
        fold_breaks = [
            data.test_area.compute_breaks(
                model, ranks.without_fold(k).estimate_area_shares(capture)
            )
            for k, model in enumerate(result.models)
        ]
    model = SusceptibilityModel(
        preset="published",
        features=source.features,
        estimator=estimator,
        training=fit.train.x,
        breaks=breaks,
        stream_area=source.area.stream_area,
        cell_size=source.area.spacing.size,
        evidence=data.features.evidence,
    )
    validation = ValidationInputs(result, refit, estimator, fold_breaks)
    describe = partial(outputs.build_report, find_leading_themes(model, result.models))
    return FittedMap(model, scheme, describe, validation, outputs.define_rasters)


class _PublishedOutputs:
    def __init__(self, fit: PublishedFit, features: list[Feature], sample: AreaSample) -> None:
        self._fit, self._features = fit, features
        # Both are keyed by the candidate's name and the classification scheme.
        self.breaks: dict[tuple[str, str], Array] = {}
        self._class_tables: dict[tuple[str, str], pd.DataFrame] = {}
        floods = np.concatenate([part.x[part.y == 1] for part in (fit.train, fit.test)])
        for candidate in fit.candidates:
            estimator = candidate.selected_fit.model
            scores, flood_scores = sample.predict(estimator), estimator.predict(floods)
            for scheme, compute_breaks in BREAK_METHODS.items():
                key = candidate.name, scheme
                breaks = self.breaks[key] = compute_breaks(scores, sample.cell_areas)
                counts = np.bincount(classify(flood_scores, breaks) - 1, minlength=len(CLASS_NAMES))
                shares = compute_class_shares(scores, breaks, sample.cell_areas)
                table = pd.DataFrame({"floods": counts, "area_share": shares}, CLASS_NAMES)
                self._class_tables[key] = table

    def define_rasters(self, breaks: Array, scheme: str) -> dict[str, RasterOutput]:
        outputs: dict[str, RasterOutput] = {}
        for candidate in self._fit.candidates:
            outputs |= _define_candidate_outputs(
                candidate.name,
                None if candidate is self._fit.best else candidate.selected_fit.model,
                self.breaks.get((candidate.name, scheme), breaks),
            )
        outputs["agreement"] = RasterOutput(
            define_class_band("Agreement of the two models", colours.AGREEMENT),
            lambda tile: _encode_agreement(
                tile.rasters["classes_logistic"], tile.rasters["classes_forest"]
            ),
        )
        return outputs

    def build_report(self, leading_themes: list[str], rasters: WrittenRasters) -> MethodReport:
        fit, features, tables = self._fit, self._features, self._class_tables
        agreement = rasters.areas["agreement"][
            _encode_agreement(*np.ix_(_CLASS_CODES, _CLASS_CODES))
        ]
        agreement = agreement / agreement.sum()
        models = {
            candidate.name: CandidateFigures(
                threshold=candidate.chosen_trial.threshold,
                selected_features=[features[k].name for k in candidate.chosen_trial.columns],
                performance=candidate.tabulate_performance(fit.test.x, fit.test.y).to_dict("index"),
                classes={s: tables[candidate.name, s].to_dict("list") for s in BREAK_METHODS},
            )
            for candidate in fit.candidates
        }
        figures = MethodFigures(
            selected_features=models[fit.best.name].selected_features,
            features=[feature.name for feature in features],
            leading_themes=leading_themes,
            better_model=fit.best.name,
            models=models,
            agreement=agreement.tolist(),
        )
        sections = build_published_sections(
            fit.candidates, features, fit.test, tables, agreement, rasters.previews
        )
        return MethodReport(figures, sections, {feature.factor for feature in features})


def _encode_agreement(logistic_classes: Array, forest_classes: Array) -> Array:
    return 10 * logistic_classes + forest_classes


def _define_candidate_outputs(
    name: str, estimator: AdditiveModel | None, breaks: Array
) -> dict[str, RasterOutput]:
    """With no `estimator`, the scores are those of the main map, and are not computed twice."""

    def compute_scores(tile: Tile) -> Array:
        return estimator.predict(tile.x) if estimator else tile.rasters["susceptibility"]

    columns = (estimator or AdditiveModel()).used_columns
    return {
        f"susceptibility_{name}": RasterOutput(
            Band(f"{TITLES[name]}: score"), compute_scores, colours.SCORE, columns
        ),
        f"classes_{name}": RasterOutput(
            define_class_band(f"{TITLES[name]}: classes", colours.CLASSES),
            lambda tile: classify(tile.rasters[f"susceptibility_{name}"], breaks),
        ),
    }
