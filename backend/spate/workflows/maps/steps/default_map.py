"""A map by the default method."""

from functools import partial

import numpy as np

from spate.compute import Array
from spate.learning.folds import make_random_split
from spate.report.maps.explanation import build_explanation_sections
from spate.report.maps.summary import BlendMemberFigures, MethodFigures
from spate.settings import MapSettings
from spate.susceptibility.applicability import Applicability
from spate.susceptibility.default import DefaultFit, DefaultMethod
from spate.susceptibility.explanation import explain_model
from spate.susceptibility.model import TERRAIN_PRESET, SusceptibilityModel
from spate.workflows.maps.steps.fitted_map import (
    FittedMap,
    MethodReport,
    TrainingData,
    ValidationInputs,
)
from spate.workflows.maps.steps.rasters import WrittenRasters

_MAX_PICTURED_FACTORS = 12
_MAP_SAMPLE_STRIDE = 5


def fit_default_map(settings: MapSettings, data: TrainingData) -> FittedMap:
    source, x = data.features.source, data.samples.x
    method = DefaultMethod(
        learner_columns=data.learner_columns,
        evidence_column=len(source.features) - 1,
        terrain=data.terrain,
        map_x=data.area_sample.x[::_MAP_SAMPLE_STRIDE],
        is_survey=data.cells.coverage.report_mask is None,
        capture=np.array(settings.capture),
        seed=settings.seed,
    )
    fit = method.fit(data.samples, data.cells.folds, data.test_area, data.mapper)
    estimator, fallback = fit.scorer.estimator, fit.scorer.fallback
    fold_breaks = [
        np.array(m.fallback.parameters.model_breaks) for m in fit.cross_validation.models
    ]
    random_split_model = None
    if not fit.model_weight:  # a random split would tell nothing new of the terrain model
        train, _ = make_random_split(data.samples.y, settings.seed)
        random_split_model = method.refit_blend(data.samples[train])
    validation = ValidationInputs(
        fit.cross_validation, partial(method.refit, fit), random_split_model, fold_breaks
    )
    model = SusceptibilityModel(
        preset="default" if fit.has_passed else TERRAIN_PRESET,
        features=source.features,
        estimator=estimator,
        training=x,
        breaks=np.array(fallback.parameters.model_breaks),
        stream_area=source.area.stream_area,
        cell_size=source.area.spacing.size,
        refits=fit.fold_estimators.models,
        applicability=Applicability.fit(x, fit.blend.importance, data.cells.folds.splits),
        evidence=data.features.evidence,
        fallback=fallback,
    )
    describe = partial(_describe_fit, fit, model, data.learner_columns, settings.seed)
    return FittedMap(model, "capture" if fit.has_passed else "terrain", describe, validation)


def _describe_fit(
    fit: DefaultFit,
    model: SusceptibilityModel,
    learner_columns: Array,
    seed: int,
    rasters: WrittenRasters,
) -> MethodReport:
    explanation = explain_model(model, fit.fold_estimators, seed)
    used = model.estimator.used_columns
    figures = MethodFigures(
        selected_features=[model.features[column].name for column in used],
        features=[model.features[column].name for column in np.union1d(learner_columns, used)],
        model_weight=fit.model_weight,
        auc_model=fit.blend_auc,
        leading_themes=explanation.leading_themes,
        models={
            member.name: BlendMemberFigures(
                weight=member.weight,
                selected_features=[model.features[column].name for column in member.columns],
            )
            for member in fit.blend.members
        },
        shap_by_theme=explanation.mean_abs_shap.to_dict(),
        importance_by_theme=explanation.by_theme["importance"].to_dict(),
        importance_by_factor=explanation.by_factor["importance"].to_dict(),
    )
    sections = build_explanation_sections(
        explanation, fit.blend.members, fit.model_weight, rasters.previews
    )
    return MethodReport(figures, sections, set(explanation.by_factor.index[:_MAX_PICTURED_FACTORS]))
