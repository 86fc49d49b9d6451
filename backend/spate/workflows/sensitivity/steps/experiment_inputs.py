"""The inputs that all built-in models share: observed flow and the user's parameter ranges."""

import numpy as np
import pandas as pd

from spate.errors import Text
from spate.io.tables.parameter_tables import read_ranges
from spate.sensitivity.objectives import MIN_OBSERVATION_COUNT, Efficiency
from spate.sensitivity.sobol import Ranges
from spate.settings import SensitivitySettings
from spate.workflows.catchments.steps.simulation_inputs import format_period
from spate.workflows.protocol import Context


def create_efficiency(
    settings: SensitivitySettings, observed: pd.Series, remedy: Text, context: Context
) -> Efficiency:
    """`remedy` is for an `observed` series with too few values."""
    assert settings.forcing
    if observed.count() < MIN_OBSERVATION_COUNT or observed.nunique() < 2:
        raise settings.forcing.make_error(
            f"'{observed.name}' has {observed.count()} values to score, {observed.nunique()} of "
            f"them distinct; at least {MIN_OBSERVATION_COUNT} values that vary are required.",
            remedy,
        )
    note = f"{format_period(observed)}; {observed.count():,} will be scored."
    context.add_note("forcing", note)
    return Efficiency(settings.score, observed.to_numpy())


def load_ranges(
    settings: SensitivitySettings, default_ranges: Ranges, limits: Ranges, context: Context
) -> Ranges:
    """`default_ranges`, overridden by those that `settings.ranges` lists."""
    if not (source := settings.ranges):
        return default_ranges
    canonical_names = {name.casefold(): name for name in default_ranges}
    overrides = {}
    for user_name, (low, high) in read_ranges(source, settings.model).items():
        if (name := canonical_names.get(user_name.casefold())) is None:
            raise source.make_error(
                f"the model has no parameter {user_name}.",
                f"Use one of: {', '.join(default_ranges)}.",
            )
        lower_limit, upper_limit = limits.get(name, (0, np.inf))
        if low < lower_limit or high > upper_limit:
            raise source.make_error(
                f"the range of {name} is {low:g} to {high:g}.",
                f"Keep it within {lower_limit:g} and {upper_limit:g}.",
            )
        overrides[name] = low, high
    context.add_note("ranges", f"Ranges for {len(overrides)} of {len(default_ranges)} parameters.")
    return default_ranges | overrides
