"""A susceptibility model, to and from its run directory."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, PositiveFloat
from pyproj import CRS

from spate.compute import Array
from spate.io.runs.saved_model import ModelHeader, open_model, write_model
from spate.io.runs.summary import Breaks
from spate.learning.model import AdditiveModel, PiecewiseLinearTerms
from spate.learning.trees import TreeEnsemble
from spate.settings.source import Source
from spate.susceptibility.applicability import Applicability
from spate.susceptibility.evidence import STREAM_SIZES, EvidenceMap
from spate.susceptibility.fallback import FallbackParameters, TerrainFallback
from spate.susceptibility.features import Feature
from spate.susceptibility.model import EVIDENCE, SusceptibilityModel


class _EvidenceHeader(BaseModel):
    transform: tuple[float, float, float, float, float, float]
    crs: str


class _MapHeader(ModelHeader):
    format: int = 2
    kind: Literal["map"] = "map"
    preset: str
    features: list[Feature]
    breaks: Breaks
    stream_area: PositiveFloat
    cell_size: PositiveFloat
    refits: int
    reach: float | None  # the threshold on the dissimilarity index
    evidence: _EvidenceHeader | None = None
    fallback: FallbackParameters | None = None


def save_model(directory: Path, model: SusceptibilityModel) -> None:
    header = _MapHeader(
        preset=model.preset,
        features=model.features,
        breaks=list(model.breaks),
        stream_area=model.stream_area,
        cell_size=model.cell_size,
        refits=len(model.refits),
        reach=model.applicability.di_threshold if model.applicability else None,
    )
    arrays = {"training": model.training}
    if model.applicability:
        arrays["scale"] = model.applicability.scale
    estimators = {str(k): estimator for k, estimator in enumerate([model.estimator, *model.refits])}
    if evidence := model.evidence:
        header.evidence = _EvidenceHeader.model_validate(evidence, from_attributes=True)
        arrays |= {"coverage": evidence.coverage, "size_coverage": evidence.size_coverage}
    if fallback := model.fallback:
        header.fallback = fallback.parameters
        estimators["terrain"] = fallback.terrain
    for prefix, estimator in estimators.items():
        arrays |= {f"{prefix}.{name}": array for name, array in estimator.to_arrays().items()}
    write_model(directory, header, arrays)


def load_model(run: Source) -> SusceptibilityModel:
    with open_model(run, _MapHeader) as (header, arrays):
        column_count = len(header.features)
        estimator, *refits = (
            _restore_estimator(arrays, str(k), column_count) for k in range(header.refits + 1)
        )
        training = arrays["training"].astype(np.float32)
        training = training.reshape(len(training), column_count)
        applicability = None
        if header.reach is not None:
            scale = arrays["scale"].reshape(column_count)
            applicability = Applicability(training, scale, header.reach)
        evidence = fallback = None
        if header.evidence:
            evidence_column = [feature.factor for feature in header.features].index(EVIDENCE)
            evidence = EvidenceMap(
                arrays["coverage"].reshape(len(arrays["coverage"]), -1),
                header.evidence.transform,
                CRS(header.evidence.crs).to_wkt(),
                arrays["size_coverage"].reshape(STREAM_SIZES.shape),
            )
        if header.evidence and header.fallback:
            fallback = TerrainFallback(
                _restore_estimator(arrays, "terrain", column_count),
                evidence_column,
                header.fallback,
            )
    return SusceptibilityModel(
        preset=header.preset,
        features=header.features,
        estimator=estimator,
        training=training,
        breaks=np.array(header.breaks),
        stream_area=header.stream_area,
        cell_size=header.cell_size,
        refits=refits,
        applicability=applicability,
        evidence=evidence,
        fallback=fallback,
    )


def _restore_estimator(
    arrays: Mapping[str, Array], prefix: str, column_count: int
) -> AdditiveModel:
    def restore_part[P: (PiecewiseLinearTerms, TreeEnsemble)](kind: type[P], name: str) -> P | None:
        if f"{prefix}.{name}.feature" not in arrays:
            return None
        return kind(*(arrays[f"{prefix}.{name}.{field.name}"] for field in fields(kind)))

    estimator = AdditiveModel(
        float(arrays[f"{prefix}.intercept"]),
        restore_part(PiecewiseLinearTerms, "ramps"),
        restore_part(TreeEnsemble, "trees"),
        bool(arrays[f"{prefix}.log_odds"]),
    )
    if not estimator.is_valid(column_count):
        raise ValueError("its arrays are inconsistent")
    return estimator
