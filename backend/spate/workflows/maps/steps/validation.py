"""The validate step of `spate map`: the figures of a fitted map, and their report sections."""

from dataclasses import dataclass

import numpy as np

from spate.compute import Array
from spate.learning.folds import Split, make_random_split
from spate.learning.metrics import compute_auc, compute_roc_curve
from spate.report.maps.summary import EventTest, ValidationFigures
from spate.susceptibility.capture import FloodRanks
from spate.susceptibility.classes import CLASS_NAMES, classify
from spate.susceptibility.validation import Scorer, make_event_split
from spate.workflows.maps.steps.fitted_map import TrainingData, ValidationInputs


@dataclass(frozen=True)
class Validation:
    figures: ValidationFigures
    roc_curves: dict[str, tuple[Array, Array]]
    flood_ranks: Array  # the share of the test area above each held-out flood
    flood_shares: Array | None  # by class, under breaks that were set without those floods


def validate_map(inputs: ValidationInputs, data: TrainingData, seed: int) -> Validation:
    result, cells, area = inputs.cross_validation, data.cells, data.features.source.area
    x, y, training = result.samples.x, result.samples.y, data.samples[cells.is_training]

    def score_split(job: tuple[Split, Scorer | None]) -> tuple[Array, Array]:
        (train, test), model = job
        return training.y[test], (model or inputs.refit(training[train])).predict(training.x[test])

    jobs = [(make_random_split(training.y, seed), inputs.random_split_model)]
    ranks, events = cells.event_ranks, cells.inventory.events
    if ranks is not None and (split := make_event_split(training.y, ranks, seed)):
        jobs.append((split, None))
    random_test, *event_tests = data.mapper(score_split, jobs)
    event_test = None
    if events and event_tests:
        [(labels, scores)] = event_tests
        event_test = EventTest(
            column=events.column,
            dated=events.dated,
            floods=labels.sum(),
            auc=compute_auc(labels, scores),
        )

    flood_shares = None
    if inputs.fold_breaks:
        classes = [
            classify(result.scores[(result.fold_ids == fold) & (y == 1)], breaks)
            for fold, breaks in enumerate(inputs.fold_breaks)
        ]
        flood_shares = (
            np.bincount(np.concatenate(classes) - 1, minlength=len(CLASS_NAMES)) / y.sum()
        )
    terrain_scores = data.terrain.predict(x)
    hand = x[:, [feature.name for feature in data.features.source.features].index("hand")]
    figures = ValidationFigures(
        auc_spatial=result.auc,
        auc_spatial_interval=result.auc_interval,
        auc_random=compute_auc(*random_test),
        auc_hand=compute_auc(y, -hand),
        auc_terrain=compute_auc(y, terrain_scores),
        event_test=event_test,
        test_area="surveyed" if cells.coverage.report_mask is None else "near_records",
        test_area_km2=area.compute_area_km2(cells.coverage.test_mask),
        flood_samples=training.y.sum(),
        other_samples=(1 - training.y).sum(),
        effective_floods=result.effective_counts[0],
        records=cells.inventory.record_counts,
        block_size_m=cells.folds.block_size,
    )
    roc_curves = {
        "Unseen ground": compute_roc_curve(y, result.scores),
        "Random split": compute_roc_curve(*random_test),
        "Terrain alone": compute_roc_curve(y, terrain_scores),
        "Height above drainage alone": compute_roc_curve(y, -hand),
    }
    ranks = FloodRanks.from_cross_validation(result, data.test_area).ranks
    return Validation(figures, roc_curves, ranks, flood_shares)
