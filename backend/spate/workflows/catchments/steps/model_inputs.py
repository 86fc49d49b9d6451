"""A basin model from its file, with its reservoirs, and the checks that it can be simulated."""

from dataclasses import replace

import geopandas as gpd
import psutil

from spate.elements import Element, Reach, Reservoir
from spate.errors import Warn
from spate.hydrology.basin_model import BasinModel
from spate.hydrology.network import Network
from spate.hydrology.parameters import rederive_lags
from spate.hydrology.routing import is_unstable
from spate.io.basin_models.reader import ModelFile, read_basin_model
from spate.io.basin_models.reservoirs import UNNAMED_SITE, read_reservoirs
from spate.io.basin_models.validation import translate_validation_error, validate_topology
from spate.settings.source import Source
from spate.workflows.protocol import Context

_ARRAYS_PER_ELEMENT = 3  # its outflow, and its part of the rain and of the output tables
_MAX_OPERATIONS = 2e12
_OPERATIONS_PER_MINUTE = 6e10


def load_model(source: Source, reservoirs: Source | None, warn: Warn) -> ModelFile:
    tables = read_reservoirs(reservoirs) if reservoirs else {}
    model = _update_lags(source, read_basin_model(source, tables), warn)
    return _insert_reservoirs(model, reservoirs, tables) if reservoirs else model


def add_reservoirs(model: ModelFile, source: Source | None) -> ModelFile:
    return _insert_reservoirs(model, source, read_reservoirs(source)) if source else model


def get_outlines(model: ModelFile) -> gpd.GeoSeries | None:
    return None if model.subbasins is None else model.subbasins.geometry


def describe_model(model: ModelFile, context: Context) -> None:
    areas = [basin.area for basin in Network(model.elements, 1).subbasins]
    state = "calibrated" if model.calibration else "not calibrated"
    context.add_note("basins", f"{len(areas)} sub-basins, covering {sum(areas):,.1f} km²; {state}.")


def check_stability(source: Source, model: BasinModel, warn: Warn) -> None:
    reaches = [e for e in model.network.elements if isinstance(e, Reach)]
    if not (unstable := [reach for reach in reaches if is_unstable(reach, model.step)]):
        return
    first = unstable[0]
    low, high = (120 * first.k / first.subreaches * x for x in (first.x, 1 - first.x))
    warn(
        source.make_warning(
            f"Muskingum routing is unstable at a step of {60 * model.step:g} min in "
            f"{', '.join(reach.name for reach in unstable[:8])}. As in HEC-HMS, the parameters are "
            "used as given and a negative flow is passed on as zero, which adds volume.",
            f"Change the number of sub-reaches, or use a step of {low:.3g} to {high:.3g} min for "
            f"{first.name}.",
        )
    )


def require_capacity(
    source: Source, model: BasinModel, step_count: int, wet_step_count: int, run_count: int = 1
) -> None:
    """Refuse, with an estimate, a simulation that needs too much memory or time."""
    step_count += model.max_response_steps + model.drain_steps
    byte_count = 8 * _ARRAYS_PER_ELEMENT * step_count * (len(model.elements) + 10)
    operation_count = run_count * model.count_operations(wet_step_count, step_count)
    if byte_count > (available := psutil.virtual_memory().available):
        estimate = f"{byte_count / 1e9:.3g} GB of memory, and {available / 1e9:.3g} GB is free"
    elif operation_count > _MAX_OPERATIONS:
        estimate = f"{operation_count / _OPERATIONS_PER_MINUTE:,.0f} minutes"
    else:
        return
    raise source.make_error(
        f"simulating {step_count:,} steps of {len(model.subbasins)} sub-basins needs about "
        f"{estimate}.",
        "Use a longer time step, a shorter period or fewer sub-basins, and check the lags.",
    )


def _update_lags(source: Source, model: ModelFile, warn: Warn) -> ModelFile:
    if model.subbasins is None:
        return model
    lags = rederive_lags(model.subbasins)
    elements: list[Element] = []
    for element in model.elements:
        if element.name in lags and abs(lags[element.name] - dict(element)["lag"]) > 1e-4:
            with translate_validation_error(source, element.name):
                element = element.model_validate(dict(element) | {"lag": lags[element.name]})
        elements.append(element)
    changed = [new.name for new, old in zip(elements, model.elements, strict=True) if new != old]
    if changed:
        warn(
            source.make_warning(
                f"the attributes of {', '.join(changed[:8])} were edited, so the lag was derived "
                f"again: {lags[changed[0]]:.2f} h for {changed[0]}.",
                "To set a lag yourself, edit lag_hours.",
            )
        )
    return replace(model, elements=elements)


def _insert_reservoirs(model: ModelFile, source: Source, tables: dict[str, Reservoir]) -> ModelFile:
    """A table that is named for a reservoir of the model replaces its table."""
    existing = [element for element in model.elements if isinstance(element, Reservoir)]
    if UNNAMED_SITE in tables and len(existing) == 1:
        tables = {existing[0].name: tables[UNNAMED_SITE]}
    fields = {"storage", "outflow", "is_throttled"}
    replaced = {
        e.name: e.update(**tables[e.name].model_dump(include=fields))
        for e in existing
        if e.name in tables
    }
    network = Network([replaced.get(element.name, element) for element in model.elements], 1)
    sites = network.sites
    for site, reservoir in tables.items():
        if site not in sites:
            raise source.make_error(
                f"the site '{site}' is not in the model.",
                f"In a column site, use outlet or a name such as {network.subbasins[0].name}.",
            )
        if site not in replaced:
            network = network.insert_reservoir(reservoir, sites[site])
    validate_topology(source, list(network.elements))
    return replace(model, elements=list(network.elements))
