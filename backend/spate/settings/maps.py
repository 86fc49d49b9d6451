"""The settings of the workflows that start from a DEM."""

from itertools import pairwise
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, model_validator

from spate.errors import InputError, cite_flag
from spate.settings.base import (
    Crs,
    Layer,
    Point,
    Raster,
    RunDirectory,
    SeededSettings,
    Settings,
    Vector,
    define_option,
    wrap_single_value,
)


class DemSettings(Settings):
    dem: Raster = define_option("DEM", "Heights, in any CRS. Outputs are on this grid.")
    dem_crs: Crs | None = define_option(
        "CRS of the DEM", "For a DEM that has none, or a wrong one.", None, advanced=True
    )
    z_unit: Literal["m", "ft"] | None = define_option(
        "Unit of the heights",
        "Needed when the CRS is in feet and the file does not give the unit of its heights.",
        None,
        advanced=True,
    )


class StudyAreaSettings(DemSettings):
    """A DEM and the layers that describe the same ground."""

    supports_cluster = True

    factor: tuple[Layer, ...] = define_option(
        "Continuous factors",
        "A raster or polygon layer of a quantity, such as rain or NDVI. Each band is a factor.",
        (),
    )
    categorical: tuple[Layer, ...] = define_option(
        "Categorical factors",
        "A raster or polygon layer of classes, such as land use, lithology or soil.",
        (),
    )
    rivers: Vector | None = define_option(
        "Rivers", "Lines or polygons. Without them, streams are derived from the DEM.", None
    )
    red: Raster | None = define_option(
        "Red band", "With the near-infrared band, adds NDVI as a factor.", None, advanced=True
    )
    nir: Raster | None = define_option(
        "Near-infrared band", "With the red band, adds NDVI as a factor.", None, advanced=True
    )

    @model_validator(mode="after")
    def _require_both_bands(self) -> Self:
        if (self.red is None) != (self.nir is None):
            raise InputError(
                "NDVI needs two bands.",
                t"Give both {cite_flag('red')} and {cite_flag('nir')}, or neither.",
                setting="red" if self.red else "nir",
            )
        return self


class TerrainSettings(StudyAreaSettings):
    """Derive flood-conditioning factors from a DEM, and align your own layers to its grid."""

    command = "terrain"
    title = "Terrain factors"
    raster_outputs: ClassVar[tuple[str, ...]] = (
        "slope",
        "aspect",
        "twi",
        "hand",
        "upstream_area",
        "river_distance",
        "streams",
    )

    only: tuple[str, ...] = define_option(
        "Only these factors", "A factor's name, such as slope, twi or hand.", (), advanced=True
    )
    stream_area: float | None = define_option(
        "Stream threshold (km²)",
        "The upstream area at which a stream begins. The default is 1 km², less on a small DEM "
        "and more on a coarse one.",
        None,
        gt=0,
        advanced=True,
    )


class ClassificationSettings(Settings):
    """The class breaks of a map, and the products derived from its classes."""

    classes: Literal["quantile", "natural", "capture"] | None = define_option(
        "Class breaks",
        "Equal areas, natural breaks, or set shares of held-out floods. Unless chosen: capture "
        "for the default method, quantile for the published one, the model's own when applying it.",
        None,
    )
    zones: Vector | None = define_option(
        "Zones", "Polygons, such as municipalities, by which to add up area and assets.", None
    )
    asset: tuple[Layer, ...] = define_option(
        "Assets", "What could be flooded: buildings, roads, or a raster of people per cell.", ()
    )
    breaks: tuple[float, ...] = define_option(
        "Breaks set by hand", "One of four rising scores between 0 and 1.", (), advanced=True
    )
    breaks_from: RunDirectory | None = define_option(
        "Breaks of an earlier run", "A run folder whose breaks to keep.", None, advanced=True
    )
    polygons: bool = define_option(
        "Class polygons", "Also write the classes as polygons.", False, advanced=True
    )
    driver: bool = define_option(
        "Main driver", "Also map what moves the score most in each cell.", False, advanced=True
    )

    @model_validator(mode="after")
    def _validate_breaks(self) -> Self:
        self.require_at_most_one("classes", "breaks", "breaks_from")
        _require_four_increasing("breaks", self.breaks)
        return self


def _require_four_increasing(setting: str, values: tuple[float, ...]) -> None:
    if values and not (len(values) == 4 and all(a < b for a, b in pairwise((0, *values, 1)))):
        raise InputError(
            t"{cite_flag(setting)} is {list(values)}.",
            "Give four rising numbers between 0 and 1.",
            setting=setting,
        )


class MapSettings(SeededSettings, ClassificationSettings, TerrainSettings):
    """Make a flood susceptibility map from a DEM, and validate it on a flood inventory.

    The map ranks places from 0 to 1 and in five classes. The report says how good it is on ground
    that the model has not seen, what drives it, and where not to trust it.
    """

    command = "map"
    title = "Flood susceptibility map"
    raster_outputs = ("susceptibility", "classes", "uncertainty", "applicability", "evidence")
    numeric_outputs = ("auc_spatial", "auc_random")

    inventory: Annotated[tuple[Layer, ...], BeforeValidator(wrap_single_value)] = define_option(
        "Flood inventory",
        "Where floods happened: points, polygons, a table with coordinates or a 0/1 raster. "
        "Without any, the map rests on the terrain alone.",
        (),
    )
    label_field: str | None = define_option(
        "Label field",
        "The column that tells floods (1, true, yes) from dry places (0, false, no). Without "
        "labels, every record is a flood.",
        None,
        column_of="inventory",
    )
    area: Vector | None = define_option(
        "Surveyed area",
        "Polygons in which every flood was mapped. The model learns only from there, and the "
        "rest of the map rests on the terrain.",
        None,
    )
    preset: Literal["default", "published"] = define_option(
        "Method", "Spate's own, or the recipe as published for the Songhua River.", "default"
    )
    presence_only: bool = define_option(
        "Every record is a flood",
        "Ignore any column that looks like a label.",
        False,
        advanced=True,
    )
    flood_value: tuple[float, ...] = define_option(
        "Flood values of a raster inventory",
        "A value that means flooded, if not 1. Zero is dry and any other value is unobserved.",
        (),
        advanced=True,
    )
    inventory_crs: Crs | None = define_option(
        "CRS of the inventory", "For an inventory that has none.", None, advanced=True
    )
    event_field: str | None = define_option(
        "Date or event field",
        "Adds a test on the last floods. A column named date, year or event is found by itself.",
        None,
        column_of="inventory",
        advanced=True,
    )
    thin: float | None = define_option(
        "Thinning distance (m)", "Keep no two floods closer than this.", None, gt=0, advanced=True
    )
    bias: Vector | None = define_option(
        "Where people look",
        "Roads or towns. Background points are drawn as near to them as the flood reports are.",
        None,
        advanced=True,
    )
    keep_factor: tuple[str, ...] = define_option(
        "Factors to keep",
        "A factor that mirrors the floods' positions is left out, unless it is named here.",
        (),
        advanced=True,
    )
    samples: int | None = define_option(
        "Most flood cells",
        "How many flood cells to learn from, at most. Unless given: 10,000 points, or 2,000 "
        "cells of polygons or a raster.",
        None,
        ge=10,
        le=100_000,
        advanced=True,
    )
    block_size: float | None = define_option(
        "Validation block size (m)",
        "The side of the held-out blocks. Unless given, about a sixth of the samples' extent.",
        None,
        gt=0,
        advanced=True,
    )
    capture: tuple[float, ...] = define_option(
        "Shares of floods to capture",
        "For capture breaks, one of four rising shares of held-out floods: in the top class, the "
        "top two, the top three and the top four.",
        (0.5, 0.8, 0.95, 0.99),
        advanced=True,
    )

    @model_validator(mode="after")
    def _validate_shares(self) -> Self:
        _require_four_increasing("capture", self.capture or (0,))
        return self

    @model_validator(mode="after")
    def _require_inventory(self) -> Self:
        """A setting that concerns the records would otherwise be ignored in silence."""
        dependents = {
            "preset": self.preset == "published",
            "classes": self.classes == "capture",
            **{
                name: getattr(self, name) for name in ("area", "label_field", "event_field", "bias")
            },
        }
        for name, is_set in dependents.items():
            if is_set and not self.inventory:
                raise InputError(
                    t"This value of {cite_flag(name)} needs recorded floods.",
                    t"Give {cite_flag('inventory')}, or leave it out.",
                    setting=name,
                )
        return self


class ModelSettings(Settings):
    model: RunDirectory = define_option(
        "Map run", "The folder that a susceptibility map was written to."
    )


class ApplySettings(ClassificationSettings, StudyAreaSettings, ModelSettings):
    """Score a saved model on another area, on a changed factor, or with other classes.

    A changed layer takes the name of the factor that it replaces. Layers that you do not
    give are those of the original run. Where the two maps overlap, a third shows the
    change.
    """

    command = "apply"
    title = "Apply a saved model"
    raster_outputs = (
        "susceptibility",
        "classes",
        "uncertainty",
        "applicability",
        "evidence",
        "change",
    )

    dem: Raster | None = define_option("DEM", "Unless given, that of the original run.", None)  # type: ignore[assignment]

    @model_validator(mode="after")
    def _reject_capture(self) -> Self:
        if self.classes == "capture":
            raise InputError(
                "Capture breaks need floods, so they are set when the map is made.",
                "Choose other breaks.",
                setting="classes",
            )
        return self


class ExplainSettings(ModelSettings):
    """Show exactly which factors raise and lower the score at chosen places."""

    command = "explain"
    title = "Explain places"

    place: tuple[Point, ...] = define_option("Place", "X,Y in the CRS of the map.", ())
    places: Vector | None = define_option("Places", "Points, or a table with coordinates.", None)

    @model_validator(mode="after")
    def _require_points(self) -> Self:
        if not (self.place or self.places):
            raise InputError(
                "There is no place to explain.",
                t"Give {cite_flag('place')} or {cite_flag('places')}.",
                setting="place",
            )
        return self
