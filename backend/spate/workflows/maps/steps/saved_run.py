"""A saved model with its study area: that of its own run, or one with changed layers."""

from dataclasses import dataclass, replace

from spate.errors import InputError, cite_flag
from spate.settings.maps import ApplySettings, MapSettings, StudyAreaSettings
from spate.settings.source import Source
from spate.settings.study import read_study
from spate.susceptibility.model import EVIDENCE, SusceptibilityModel
from spate.susceptibility.terrain_model import STREAM_FLOOR, TERRAIN_FACTORS
from spate.workflows.maps.steps.coverage import create_evidence_factor
from spate.workflows.maps.steps.features import FeatureSource
from spate.workflows.maps.steps.model_storage import load_model
from spate.workflows.maps.steps.study_area import StudyArea, load_study_area
from spate.workflows.protocol import Context

# Ratios between the cell size of the DEM and that of the model.
_WARNING_CELL_RATIO, _MAX_CELL_RATIO = 1.2, 1.9


@dataclass(frozen=True)
class SavedMapRun:
    model: SusceptibilityModel
    area: StudyArea
    settings: MapSettings  # of the original run

    def derive_features(self, context: Context) -> FeatureSource:
        model, area = self.model, self.area
        names = {model.features[column].factor for column in model.required_columns}
        if STREAM_FLOOR in names:
            names.update(TERRAIN_FACTORS)
        definitions = [d for d in area.list_definitions(with_context=True) if d.name in names]
        if model.evidence:
            definitions.append(area.catalogue.define_stream_size())
        factors = area.create_model_factors(definitions, context)
        if model.evidence:
            factors[EVIDENCE] = create_evidence_factor(model.evidence, factors["stream_size"], area)
        return FeatureSource(area, factors, model.features)


def load_saved_run(run: Source, changes: StudyAreaSettings | None, context: Context) -> SavedMapRun:
    model, original = load_model(run), _read_map_study(run)
    context.add_note("model", f"A map model of {len(model.features):,} features.")
    if not (model.evidence or model.is_terrain_only):
        context.progress.warn(
            run.make_warning(
                "its model has format 1, which does not fall back on the terrain. Away from the "
                "recorded floods, a low class does not mean that a place is safe.",
                "Run its study again.",
            )
        )
    settings = _apply_changes(original, changes or ApplySettings(model=run), model)
    for source in settings.list_sources():
        if not source.path.exists():
            raise source.make_error(
                "the model was made with this file, which is no longer there.",
                "Put it back or, with apply, give a layer in its place.",
            )
    area = load_study_area(settings, model.stream_area, context)
    available = {
        EVIDENCE,
        STREAM_FLOOR,
        *area.user_factors,
        *(d.name for d in area.list_definitions(True)),
    }
    for column in model.required_columns:
        if (name := model.features[column].factor) not in available:
            raise run.make_error(
                f"its model reads the factor '{name}', which the layers do not give.",
                "Give layers with the same bands as the original ones.",
            )
    size = area.spacing.size
    ratio = max(size / model.cell_size, model.cell_size / size)
    mismatch = (
        f"its cells are {size:.3g} m, but the model learnt slopes and shapes on cells of "
        f"{model.cell_size:.3g} m.",
        "Resample the DEM to that size.",
    )
    if ratio > _MAX_CELL_RATIO and not model.is_terrain_only:
        raise settings.dem.make_error(*mismatch)
    if ratio > _WARNING_CELL_RATIO and not model.is_terrain_only:
        context.progress.warn(settings.dem.make_warning(*mismatch))
    return SavedMapRun(model, area, original)


def _read_map_study(run: Source) -> MapSettings:
    """Its sources are attributed to the setting that names `run`."""
    try:
        study = read_study(run.path / "study.toml")
    except InputError as error:
        error.setting = run.setting
        raise
    if not isinstance(study, MapSettings):
        raise run.make_error("its study.toml is not that of a map.", "Give a map's folder.")
    return study.map_sources(lambda source: replace(source, setting=run.setting))


def _apply_changes(
    original: StudyAreaSettings, changes: StudyAreaSettings, model: SusceptibilityModel
) -> StudyAreaSettings:
    """The original layers, with those of the same name replaced. Each keeps its kind."""
    replacements = {source.label: source for source in (*changes.factor, *changes.categorical)}
    categorical = {feature.factor for feature in model.features if feature.category is not None}
    factors = original.factor
    red, nir = (changes.red, changes.nir) if changes.red else (original.red, original.nir)
    if "ndvi" in replacements and original.red:
        factors, red, nir = (*factors, replacements["ndvi"]), None, None
    names = [source.label for source in (*factors, *original.categorical)]
    for name, source in replacements.items():
        if name not in names:
            raise source.make_error(
                f"the model has no factor '{name}'.",
                "Name it as one of the model's (NAME=FILE, or the layer's name in QGIS): "
                f"{', '.join(names) or 'it has none, as it reads only the DEM'}.",
            )
    if changes.rivers and not original.rivers:
        raise changes.rivers.make_error(
            "the model learnt from streams derived from the DEM.",
            t"Leave out {cite_flag('rivers')}.",
        )

    def replace_source(source: Source) -> Source:
        if (new := replacements.get(name := source.label)) is None:
            return source
        kind = "classes" if {name, f"{name}_own"} & categorical else "quantity"
        return replace(new, name=name, field=new.field or source.field, kind=kind)

    dem = changes.dem or original.dem
    same_dem = dem.path == original.dem.path
    return StudyAreaSettings.model_construct(
        dem=dem,
        dem_crs=changes.dem_crs or (original.dem_crs if same_dem else None),
        z_unit=changes.z_unit or (original.z_unit if same_dem else None),
        factor=tuple(map(replace_source, factors)),
        categorical=tuple(map(replace_source, original.categorical)),
        rivers=changes.rivers or original.rivers,
        red=red,
        nir=nir,
    )
