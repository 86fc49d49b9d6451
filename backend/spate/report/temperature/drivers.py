"""The section on the drivers: their importance, their effects and their lags."""

from itertools import batched

import pandas as pd
from matplotlib.figure import Figure

from spate.report.drawing import create_panels, draw_interval_bars
from spate.report.page import Picture, Section
from spate.temperature.encoding import Encoding, Scaler
from spate.temperature.interpretation import SEASONS, DriverResponse

_MAX_RANKED_INPUTS = 25
_SEASON_COLOURS = dict(zip(SEASONS, ("C0", "C2", "C1", "C3"), strict=True))
_LAG_TICKS = (0, 5, 10, 30, 100, 364)


def build_drivers_section(
    importance: pd.DataFrame,
    encoding: Encoding,
    responses: list[DriverResponse],
    surface: pd.DataFrame | None,
) -> Section:
    target = encoding.target.name
    pictures = [
        Picture(
            "Permutation importance, with 95% intervals over the shuffles.",
            lambda: _draw_importance(importance, encoding),
            key=True,
        ),
        Picture(
            "Left: the change when the whole past year is shifted or scaled, for single days and "
            "on average. Middle: the effect of the day's own value (ALE at lag 0). Right: the "
            "importance of each lag.",
            lambda: _draw_responses(responses, target),
            key=True,
        ),
    ]
    if surface is not None:
        caption = (
            "Both leading drivers changed at once. Large changes make weather that the model has "
            "never seen."
        )
        pictures.append(Picture(caption, lambda: _draw_surface(surface, responses, target)))
    return Section("What drives it", pictures)


def _draw_importance(importance: pd.DataFrame, encoding: Encoding) -> Figure:
    labels = {scaler.group_name: f"{scaler.group_name} (static)" for scaler in encoding.static}
    table = importance.head(_MAX_RANKED_INPUTS).rename(labels)
    figure, [axes] = create_panels(1, 1, 0.8 + 0.22 * len(table))
    draw_interval_bars(axes, table, "Fall in NSE when shuffled")
    return figure


def _draw_responses(responses: list[DriverResponse], target: str) -> Figure:
    figure, panels = create_panels(3 * len(responses), 3, 2.4)
    rows = batched(panels, 3, strict=True)
    for response, (ice_axes, ale_axes, lag_axes) in zip(responses, rows, strict=True):
        driver, curves = response.driver, response.ice_curves
        ice_axes.plot(response.perturbations, curves, color="grey", lw=0.4, alpha=0.3)
        ice_axes.plot(response.perturbations, curves.mean(axis=1), color="C1", lw=2)
        ice_axes.set(xlabel=_format_perturbation_label(driver), ylabel=f"Change in {target}")
        for season, curve in response.same_day_ale.items():
            colour = _SEASON_COLOURS.get(season, "black")
            ale_axes.plot(curve.values, curve.effect, ".-", lw=1, ms=3, label=season, color=colour)
        ale_axes.set(xlabel=driver.name, ylabel="Effect")
        lag_axes.plot(response.lag_importance, ".-", ms=3, lw=1)
        lag_axes.set_xscale("symlog", linthresh=10)
        lag_axes.set_xticks(_LAG_TICKS, map(str, _LAG_TICKS))
        lag_axes.set(xlabel=f"Lag of {driver.name} (days)", ylabel="Importance", xlim=(-0.5, 364))
    panels[1].legend(fontsize=7)
    return figure


def _draw_surface(surface: pd.DataFrame, responses: list[DriverResponse], target: str) -> Figure:
    figure, [axes] = create_panels(1, 1, 3.4)
    limit = float(surface.abs().max(axis=None)) or 1
    contours = axes.contourf(
        surface.index, surface.columns, surface.T, 14, cmap="RdBu_r", vmin=-limit, vmax=limit
    )
    figure.colorbar(contours, label=f"Change in {target}")
    xlabel, ylabel = (_format_perturbation_label(response.driver) for response in responses[:2])
    axes.set(xlabel=xlabel, ylabel=ylabel)
    return figure


def _format_perturbation_label(driver: Scaler) -> str:
    return f"{'Factor on' if driver.ratio else 'Offset to'} {driver.name}"
