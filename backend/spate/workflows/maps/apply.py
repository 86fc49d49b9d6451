"""`spate apply`: a saved model on another area, a changed factor, or other classes."""

from dataclasses import dataclass, replace

import numpy as np

from spate.compute import Array
from spate.io.rasters.alignment import align_raster
from spate.io.rasters.geotiff import Band
from spate.io.runs.summary import read_summary
from spate.report import colours
from spate.report.maps.diagnostic_maps import build_change_section, build_reliability_section
from spate.report.maps.headline import has_failed, write_apply_headline, write_map_headline
from spate.report.maps.summary import ApplySummary, ClassChange, MapSummary
from spate.report.maps.susceptibility import build_map_section
from spate.settings import ApplySettings
from spate.susceptibility.classes import BREAK_METHODS, CLASS_NAMES, classify
from spate.terrain.cells import CellFunction, create_lookup
from spate.workflows.maps.steps.classified_map import load_fixed_breaks, write_map
from spate.workflows.maps.steps.exposure import ExposureInputs, load_exposure_inputs
from spate.workflows.maps.steps.outputs import RasterOutput, Tile, define_class_band, define_outputs
from spate.workflows.maps.steps.saved_run import SavedMapRun, load_saved_run
from spate.workflows.maps.steps.score_table import add_flood_counts
from spate.workflows.protocol import Context, Result

_SAME_CLASS = len(CLASS_NAMES) - 1  # the value of class_change.tif where the class is unchanged
# On another processor, rounding moves a few cells across a tree's threshold.
_SCORE_TOLERANCE, _MIN_SAME_SHARE = 1e-5, 0.999


@dataclass(frozen=True)
class ApplyInputs:
    saved: SavedMapRun
    original: MapSummary
    original_scores: CellFunction | None  # None where the two maps do not overlap
    breaks: Array | None
    exposure: ExposureInputs


def load_inputs(settings: ApplySettings, context: Context) -> ApplyInputs:
    breaks = load_fixed_breaks(settings)
    saved = load_saved_run(settings.model, settings, context)
    original, area = read_summary(settings.model, MapSummary), saved.area
    replaces_exposure = settings.dem or settings.zones or settings.asset or settings.polygons
    exposure_settings = settings if replaces_exposure else saved.settings
    exposure = load_exposure_inputs(exposure_settings, area.grid, context)
    original_scores, raster = None, settings.model.join_path("susceptibility.tif")
    if raster.path.exists():
        scores = align_raster(raster, 1, area.grid, classes=False)
        if not np.isnan(scores[area.valid_mask]).all():
            original_scores = create_lookup(context.staging.spill_to_disk(scores))
    return ApplyInputs(saved, original, original_scores, breaks, exposure)


def run(settings: ApplySettings, inputs: ApplyInputs, context: Context) -> Result:
    model, original_scores = inputs.saved.model, inputs.original_scores
    context.progress.start_stage("Deriving the factors", 0.35)
    source = inputs.saved.derive_features(context)
    sample = source.sample_area(model.required_columns)
    scores = sample.predict(model)
    if settings.classes:
        model = replace(model, breaks=BREAK_METHODS[settings.classes](scores, sample.cell_areas))
    elif inputs.breaks is not None:
        model = replace(model, breaks=inputs.breaks)

    outputs, has_same_scores = define_outputs(model, settings.driver), False
    if original_scores:
        differences = np.abs(original_scores(sample.cells) - scores)
        has_same_scores = not _replaces_layers(settings) and bool(
            np.mean(differences < _SCORE_TOLERANCE) >= _MIN_SAME_SHARE
        )
        if not has_same_scores:
            outputs |= _define_change_outputs(original_scores, model.breaks)
    title = "Flood susceptibility from a saved model"
    written = write_map(title, model, source, sample, outputs, inputs.exposure, context)

    summary = ApplySummary(**dict(written.summary), original_failed=has_failed(inputs.original))
    previews = written.rasters.previews
    sections = []
    if (areas := written.rasters.areas.get("class_change")) is not None:
        down, same, up = (
            part.sum() for part in np.split(areas[:-1], [_SAME_CLASS, _SAME_CLASS + 1])
        )
        summary = summary.update(class_change_km2=ClassChange(down=down, same=same, up=up))
        sections.append(build_change_section(previews))
    if model.applicability:
        sections.append(build_reliability_section(previews))
    if has_same_scores:
        summary = _inherit_validation(summary, inputs.original, settings)
    else:
        summary = summary.update(headline=write_apply_headline(summary, inputs.original))
    map_section = build_map_section(previews, summary, settings.classes or "given")
    return Result(summary, [map_section, *sections, *written.sections])


def _replaces_layers(settings: ApplySettings) -> bool:
    return any((settings.dem, settings.factor, settings.categorical, settings.rivers, settings.red))


def _inherit_validation(
    summary: ApplySummary, original: MapSummary, settings: ApplySettings
) -> ApplySummary:
    """The scores are the original's, so its tests hold. Only the classes can differ."""
    classes, headline = original.classes, original.headline
    if summary.breaks != original.breaks:
        classes = summary.classes
        if original.flood_samples:
            classes = add_flood_counts(classes, settings.model, original.effective_floods)
        headline = write_map_headline(original.update(classes=classes))
    return summary.update(
        title=original.title,
        headline=headline,
        classes=classes,
        same_scores_as=str(settings.model.path),
        auc_spatial=original.auc_spatial,
        auc_random=original.auc_random,
    )


def _define_change_outputs(original_scores: CellFunction, breaks: Array) -> dict[str, RasterOutput]:
    """The differences from the original map, where the two overlap. Both use `breaks`."""

    def compute_change(tile: Tile) -> Array:
        return tile.rasters["susceptibility"].astype(np.float32) - original_scores(tile.cells)

    def compute_class_change(tile: Tile) -> Array:
        codes = (
            _SAME_CLASS + tile.rasters["classes"] - classify(original_scores(tile.cells), breaks)
        )
        return np.where(np.isnan(tile.rasters["change"]), class_band.nodata, codes)

    class_band = define_class_band("Change in class", colours.CLASS_CHANGE)
    return {
        "change": RasterOutput(Band("Change in score"), compute_change, colours.CHANGE),
        "class_change": RasterOutput(class_band, compute_class_change),
    }
