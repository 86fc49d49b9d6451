"""`spate map`: from a DEM, and any flood inventories, to a validated susceptibility map."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from spate.compute import Array, map_parallel
from spate.errors import InputWarning
from spate.io.layers.inventory import USED
from spate.report.maps.factors import build_factor_section
from spate.report.maps.headline import write_map_headline
from spate.report.maps.summary import MapSummary
from spate.report.maps.susceptibility import build_map_section
from spate.report.maps.validation import build_inventory_section, build_validation_section
from spate.report.page import Section
from spate.settings import MapSettings
from spate.settings.source import Source
from spate.susceptibility.capture import TestArea
from spate.susceptibility.classes import BREAK_METHODS
from spate.susceptibility.sampling import Samples
from spate.susceptibility.terrain_model import create_terrain_model
from spate.workflows.maps.steps import feature_selection
from spate.workflows.maps.steps.classified_map import load_fixed_breaks, write_map
from spate.workflows.maps.steps.default_map import fit_default_map
from spate.workflows.maps.steps.exposure import ExposureInputs, load_exposure_inputs
from spate.workflows.maps.steps.features import AreaSample, FeatureSource
from spate.workflows.maps.steps.fitted_map import FittedMap, TrainingData
from spate.workflows.maps.steps.model_storage import save_model
from spate.workflows.maps.steps.outputs import define_outputs
from spate.workflows.maps.steps.published_map import fit_published_map
from spate.workflows.maps.steps.rasters import compute_thumbnails
from spate.workflows.maps.steps.score_table import add_flood_counts, write_score_table
from spate.workflows.maps.steps.study_area import StudyArea, load_study_area
from spate.workflows.maps.steps.terrain_map import create_terrain_map
from spate.workflows.maps.steps.training_cells import TrainingCells, sample_training_cells
from spate.workflows.maps.steps.validation import validate_map
from spate.workflows.protocol import Context, Result

_METHODS = {"default": fit_default_map, "published": fit_published_map}
_TEST_AREA_SAMPLE_SIZE = 20_000


@dataclass(frozen=True)
class MapInputs:
    area: StudyArea
    training: TrainingCells | None  # None without an inventory
    leaking_factors: list[str]
    breaks: Array | None
    exposure: ExposureInputs


def load_inputs(settings: MapSettings, context: Context) -> MapInputs:
    breaks, warn = load_fixed_breaks(settings), context.progress.warn
    area = load_study_area(settings, settings.stream_area, context)
    area.select_definitions(area.list_definitions(with_context=True), settings.only)
    training, leaking_factors = None, []
    if settings.inventory:
        training = sample_training_cells(settings, area, warn)
        leaking_factors = feature_selection.remove_leaking_factors(settings, area, training, warn)
        feature_selection.require_feature_limit(area, training)
        counts, labels = training.inventory.record_counts, training.y[training.is_training]
        context.add_note(
            "inventory",
            f"{counts[USED]:,} of {sum(counts.values()):,} are usable. The model will learn from "
            f"{labels.sum():,} flood and {(1 - labels).sum():,} {training.other_kind} cells.",
        )
    elif area.user_factors:
        cause = "With no inventory there is nothing to learn from, so your factors are not used."
        warn(InputWarning(cause, setting="factor"))
    exposure = load_exposure_inputs(settings, area.grid, context)
    return MapInputs(area, training, leaking_factors, breaks, exposure)


def run(settings: MapSettings, inputs: MapInputs, context: Context) -> Result:
    progress, directory = context.progress, context.output_directory
    progress.start_stage("Deriving the factors", 0.2)
    data = validation = None
    if inputs.training:
        data = _build_training_data(settings, inputs.area, inputs.training, context)
        source, sample = data.features.source, data.area_sample
        progress.start_stage("Fitting and testing on unseen ground", 0.58)
        fitted = _METHODS[settings.preset](settings, data)
    else:
        source = feature_selection.derive_terrain_features(inputs.area, context)
        sample = source.sample_area()
        fitted = create_terrain_map(source, sample)
    fitted = _set_breaks(fitted, settings, inputs.breaks, sample)
    if data and fitted.validation:
        validation = validate_map(fitted.validation, data, settings.seed)

    model = fitted.model
    save_model(directory, model)
    outputs = define_outputs(model, settings.driver)
    outputs |= fitted.define_rasters(model.breaks, fitted.scheme)
    title = "Flood susceptibility map"
    written = write_map(title, model, source, sample, outputs, inputs.exposure, context)
    write_score_table(
        directory, model, sample, data, validation.flood_ranks if validation else None
    )

    progress.start_stage("Explaining the map", 0.96)
    report, previews = fitted.build_report(written.rasters), written.rasters.previews
    summary = MapSummary(
        **dict(written.summary),
        **dict(report.figures),
        preset=settings.preset,
        leaking_factors=inputs.leaking_factors,
        stream_area_km2=inputs.area.stream_area,
    )
    sections = [*report.sections, *written.sections]
    if data and validation:
        figures = validation.figures
        classes = add_flood_counts(
            summary.classes, Source(directory), figures.effective_floods, validation.flood_shares
        )
        summary = summary.update(**dict(figures), classes=classes)
        cells = data.cells
        sections = [
            build_validation_section(
                summary, validation.roc_curves, validation.flood_ranks, cells.folds
            ),
            *sections,
            build_inventory_section(
                previews, summary, cells.cells, cells.y, cells.folds, cells.other_kind
            ),
        ]
    sections.append(_build_factor_section(source, report.pictured_factors))
    map_section = build_map_section(previews, summary, fitted.scheme)
    return Result(summary.update(headline=write_map_headline(summary)), [map_section, *sections])


def _build_training_data(
    settings: MapSettings, area: StudyArea, cells: TrainingCells, context: Context
) -> TrainingData:
    def map_with_progress[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        estimated_total = 100 if settings.preset == "published" else 8
        return context.progress.track_estimated(map_parallel(function, items), estimated_total)

    features = feature_selection.derive_training_features(settings, area, cells, context)
    source = features.source
    samples = Samples(source.build_matrix(area.get_cells(cells.cells)), cells.y, cells.xy)
    if not np.ptp(samples.x[:, : features.learner_count], axis=0).any():
        raise settings.inventory[0].make_error(
            "no factor differs among its places.", "Add factors."
        )
    test_sample = source.sample_area(mask=cells.coverage.test_mask, size=_TEST_AREA_SAMPLE_SIZE)
    return TrainingData(
        cells=cells,
        features=features,
        samples=samples,
        test_area=TestArea(test_sample.x, test_sample.cell_areas),
        area_sample=source.sample_area(),
        terrain=create_terrain_model(source.features),
        mapper=map_with_progress,
    )


def _set_breaks(
    fitted: FittedMap, settings: MapSettings, breaks: Array | None, sample: AreaSample
) -> FittedMap:
    """Replace the method's own breaks with any that the user asked for."""
    scheme = "given"
    if breaks is None:
        if settings.classes not in BREAK_METHODS:
            return fitted
        scheme = str(settings.classes)
        breaks = BREAK_METHODS[scheme](sample.predict(fitted.model), sample.cell_areas)
    validation = fitted.validation and replace(fitted.validation, fold_breaks=None)
    model = replace(fitted.model, breaks=breaks)
    return replace(fitted, model=model, scheme=scheme, validation=validation)


def _build_factor_section(source: FeatureSource, names: set[str]) -> Section:
    factors = {name: factor for name, factor in source.factors.items() if name in names}
    thumbnails = compute_thumbnails(
        source.area, lambda cells: {name: f.evaluate(cells) for name, f in factors.items()}
    )
    return build_factor_section(factors, thumbnails, source.area.spacing)
