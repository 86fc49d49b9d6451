"""A map from the terrain model alone."""

import numpy as np

from spate.report.maps.explanation import build_terrain_section
from spate.report.maps.summary import MethodFigures
from spate.susceptibility.explanation import compute_theme_contributions
from spate.susceptibility.model import TERRAIN_PRESET, SusceptibilityModel
from spate.susceptibility.terrain_model import (
    TERRAIN_FACTORS,
    TERRAIN_FEATURES,
    compute_terrain_breaks,
    create_terrain_model,
)
from spate.workflows.maps.steps.features import AreaSample, FeatureSource
from spate.workflows.maps.steps.fitted_map import FittedMap, MethodReport

_BASELINE_ROW_COUNT = 1_000


def create_terrain_map(source: FeatureSource, sample: AreaSample) -> FittedMap:
    estimator = create_terrain_model(source.features)
    rows = np.linspace(0, len(sample.x) - 1, _BASELINE_ROW_COUNT).astype(int)
    model = SusceptibilityModel(
        preset=TERRAIN_PRESET,
        features=source.features,
        estimator=estimator,
        training=sample.x[rows],
        breaks=compute_terrain_breaks(sample.predict(estimator)),
        stream_area=source.area.stream_area,
        cell_size=source.area.spacing.size,
    )
    contributions = compute_theme_contributions(model, model.explainer.compute_shap(model.training))
    figures = MethodFigures(
        selected_features=list(TERRAIN_FEATURES),
        features=list(TERRAIN_FEATURES),
        shap_by_theme=contributions.to_dict(),
    )
    report = MethodReport(figures, [build_terrain_section(model)], set(TERRAIN_FACTORS))
    return FittedMap(model, "terrain", lambda rasters: report)
