"""Which factors a map offers to its learners, and which others it needs."""

from dataclasses import dataclass

import numpy as np

from spate.errors import InputError, Warn, cite_flag
from spate.settings import MapSettings
from spate.susceptibility.default import POSITIONAL_FACTORS
from spate.susceptibility.evidence import EvidenceMap
from spate.susceptibility.features import list_features
from spate.susceptibility.leakage import LeakageDetector
from spate.susceptibility.published import EXCLUDED_FACTORS
from spate.susceptibility.sampling import sample_cells
from spate.susceptibility.terrain_model import STREAM_FLOOR, TERRAIN_FACTORS, TERRAIN_FEATURES
from spate.workflows.maps.steps.coverage import create_evidence_factor, create_evidence_map
from spate.workflows.maps.steps.features import FeatureSource
from spate.workflows.maps.steps.study_area import StudyArea
from spate.workflows.maps.steps.training_cells import TrainingCells
from spate.workflows.protocol import Context

MAX_FEATURES = 1_000
_MAX_LEAKAGE_SAMPLES, _MAX_LEAKAGE_FLOODS = 1_000, 200_000


@dataclass(frozen=True)
class TrainingFeatures:
    source: FeatureSource
    learner_count: int  # the learners choose from this many leading features
    evidence: EvidenceMap


def remove_leaking_factors(
    settings: MapSettings, area: StudyArea, training: TrainingCells, warn: Warn
) -> list[str]:
    """Remove from `area` the user's factors that give the labels away, and return their names."""
    others = training.cells[(training.y == 0) & training.is_test]
    others = sample_cells(others, _MAX_LEAKAGE_SAMPLES, np.random.default_rng(0))
    all_floods = training.inventory.flood_cells
    all_floods = all_floods[:: -(-all_floods.size // _MAX_LEAKAGE_FLOODS)]
    detector = LeakageDetector(area.compute_positions(all_floods), area.compute_positions(others))
    cells = area.get_cells(training.cells[training.y == 1]), area.get_cells(others)
    names = [
        name
        for name, factor in area.user_factors.items()
        if name not in settings.keep_factor and detector.is_leaking(*map(factor.evaluate, cells))
    ]
    for name in names:
        del area.user_factors[name]
        warn(
            area.factor_sources[name].make_warning(
                f"'{name}' mirrors the positions of the recorded floods, as if it were made from "
                "them, so it is left out.",
                t"If it is independent of them, name it in {cite_flag('keep_factor')}.",
            )
        )
    return names


def require_feature_limit(area: StudyArea, training: TrainingCells) -> None:
    count = len(list_features(area.user_factors.values(), area.get_cells(training.cells)))
    if count > MAX_FEATURES:
        raise InputError(
            f"Your factors and their classes make {count:,} features; the limit is "
            f"{MAX_FEATURES:,}.",
            "Merge rare classes, or leave out a categorical factor.",
            setting="categorical",
        )


def derive_training_features(
    settings: MapSettings, area: StudyArea, training: TrainingCells, context: Context
) -> TrainingFeatures:
    names = _list_learner_factors(settings, area, training)
    extra_names = [name for name in TERRAIN_FACTORS if name not in names]
    definitions = area.select_definitions(area.list_definitions(True), [*names, *extra_names])
    definitions.append(area.catalogue.define_stream_size())
    factors = area.create_model_factors(definitions, context)
    stream_size = factors.pop("stream_size")
    sizes = stream_size.evaluate(area.get_cells(training.cells[training.is_record]))
    evidence = create_evidence_map(training.coverage, sizes, area)
    evidence_factor = create_evidence_factor(evidence, stream_size, area)
    factors[evidence_factor.name] = evidence_factor
    cells = area.get_cells(training.cells[training.is_training])
    features, extra_features = (
        list_features([factors[name] for name in group], cells)
        for group in (names, [*extra_names, STREAM_FLOOR, evidence_factor.name])
    )
    source = FeatureSource(area, factors, features + extra_features)
    return TrainingFeatures(source, len(features), evidence)


def derive_terrain_features(area: StudyArea, context: Context) -> FeatureSource:
    definitions = area.select_definitions(area.list_definitions(True), TERRAIN_FACTORS)
    factors = area.create_model_factors(definitions, context)
    features = list_features([factors[n] for n in TERRAIN_FEATURES], area.get_cells(np.arange(0)))
    return FeatureSource(area, factors, features)


def _list_learner_factors(
    settings: MapSettings, area: StudyArea, training: TrainingCells
) -> list[str]:
    is_published = settings.preset == "published"
    definitions = area.list_definitions(with_context=bool(settings.only) or not is_published)
    if settings.only:
        names = [*(definition.name for definition in definitions), *area.user_factors]
        return [name for name in names if name in settings.only]
    excluded: set[str] = set()
    if is_published:
        excluded = EXCLUDED_FACTORS
    elif training.coverage.report_mask is not None:
        excluded = POSITIONAL_FACTORS
    names = [d.name for d in definitions if d.name not in excluded and d.is_resolvable()]
    return [*names, *area.user_factors]
