"""The write step of `map` and `apply`: rasters, class statistics, the driver map and exposure."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from spate.compute import Array
from spate.io.runs.summary import Breaks, Layer, Record, read_summary
from spate.report import colours
from spate.report.maps.diagnostic_maps import build_driver_section
from spate.report.maps.summary import Basis, ClassifiedSummary, ClassStatistics, EvidenceShares
from spate.report.maps.susceptibility import HATCH_TITLES, INTENDED_USE
from spate.report.page import Section
from spate.settings.maps import ClassificationSettings
from spate.susceptibility.classes import CLASS_NAMES
from spate.susceptibility.explanation import measure_driver_agreement
from spate.susceptibility.model import SusceptibilityModel
from spate.workflows.maps.steps.coverage import write_outline
from spate.workflows.maps.steps.exposure import ExposureInputs, write_exposure
from spate.workflows.maps.steps.features import AreaSample, FeatureSource
from spate.workflows.maps.steps.outputs import RasterOutput, list_layers, write_outputs
from spate.workflows.maps.steps.rasters import WrittenRasters
from spate.workflows.protocol import Context

_OUTLINE_LAYER = Layer(
    path="no_records.gpkg", title="", visible=True, colour=colours.HATCH, hatched=True
)


@dataclass(frozen=True)
class WrittenMap:
    rasters: WrittenRasters
    summary: ClassifiedSummary  # without its headline
    sections: list[Section]  # on the main driver and on exposure, where requested


class _StoredBreaks(Record):
    breaks: Breaks | None = None


def load_fixed_breaks(settings: ClassificationSettings) -> Array | None:
    if run := settings.breaks_from:
        if (breaks := read_summary(run, _StoredBreaks).breaks) is None:
            raise run.make_error("that run made no map.", "Give one that did.")
        return np.array(breaks)
    return np.array(settings.breaks) if settings.breaks else None


def write_map(
    title: str,
    model: SusceptibilityModel,
    source: FeatureSource,
    sample: AreaSample,
    outputs: Mapping[str, RasterOutput],
    exposure_inputs: ExposureInputs,
    context: Context,
) -> WrittenMap:
    context.progress.start_stage("Mapping", 0.88)
    rasters = write_outputs(source, outputs, context)
    sections, driver_agreement, applicable_share = [], None, None
    if "driver" in outputs:
        driver_agreement = measure_driver_agreement(model, sample.x, seed=0)
        themes = list(model.theme_columns)
        sections.append(build_driver_section(rasters.previews, themes, driver_agreement))
    if "applicability" in outputs:
        applicable_share = rasters.areas["applicability"][1] / rasters.areas["applicability"].sum()
    basis = evidence_shares = None
    layers = list_layers(outputs)
    if "evidence" in outputs:
        none, near_records, surveyed = (
            rasters.areas["evidence"][:3] / rasters.areas["evidence"].sum()
        )
        evidence_shares = EvidenceShares(none=none, near_records=near_records, surveyed=surveyed)
        basis = _get_basis(model)
        outline = _OUTLINE_LAYER.update(title=HATCH_TITLES[basis])
        mask = rasters.previews.rasters["evidence"] == 0
        if write_outline(context.output_directory / outline.path, mask, source.area.grid):
            layers.insert(0, outline)
    exposure = write_exposure(exposure_inputs, source.area, context)
    areas, limits = rasters.areas["classes"], [*model.breaks, 1]
    summary = ClassifiedSummary(
        title=title,
        headline=[],
        layers=[*exposure.layers, *layers],
        intended_use=INTENDED_USE,
        breaks=list(model.breaks),
        classes=[
            ClassStatistics(
                name=name,
                score_up_to=limits[code - 1],
                area_km2=areas[code],
                area_share=areas[code] / areas.sum(),
            )
            for code, name in enumerate(CLASS_NAMES, start=1)
        ],
        applicable_share=applicable_share,
        basis=basis,
        evidence_shares=evidence_shares,
        driver_agreement=driver_agreement,
        exposure=exposure.totals,
    )
    return WrittenMap(rasters, summary, [*sections, *exposure.sections])


def _get_basis(model: SusceptibilityModel) -> Basis:
    if model.is_terrain_only:
        return "terrain"
    return "records_and_terrain" if model.fallback else "records"
