"""The simulated hydrograph and its mass balance."""

import pandas as pd
from matplotlib.figure import Figure

from spate.elements import Calibration
from spate.hydrology.simulation import Simulation
from spate.report.drawing import create_panels, format_date_axis
from spate.report.page import Picture, Section, Table

UNCALIBRATED_CAVEAT = (
    "The model is not calibrated, so its flows are estimates: use them to compare sub-basins and "
    "measures, and calibrate it against a gauge before sizing a structure."
)
MIN_NSE = 0.5


def format_rounded(value: float, digit_count: int) -> str:
    """To `digit_count` significant digits, with no exponent for a large number."""
    return f"{float(f'{value:.{digit_count}g}'):,.15g}"


def describe_calibration(calibration: Calibration | None) -> str:
    if not calibration:
        return UNCALIBRATED_CAVEAT
    if (nse := calibration.test_nse) is None:
        return "The model is calibrated, but was not tested on later floods."
    verdict = "" if nse >= MIN_NSE else " That is a poor fit, so its flows are unreliable."
    return f"The model is calibrated, with an NSE of {nse:.2f} on later floods.{verdict}"


def build_simulation_section(simulation: Simulation) -> Section:
    balance = simulation.balance
    balance_rows = {
        "Rain (mm)": balance.rain_mm,
        "Losses (mm)": balance.losses_mm,
        "Outflow (mm)": balance.outflow_mm,
        "In transit at the end (mm)": balance.storage_mm,
        "Error (% of runoff)": balance.error_percent,
    }
    return Section(
        "The simulation",
        [
            Picture(
                "Rain, and the simulated flow at the outlet.", lambda: _draw_hydrograph(simulation)
            ),
            Table("Mass balance", pd.DataFrame({"Value": balance_rows}).dropna(), "z,.3f"),
        ],
    )


def _draw_hydrograph(simulation: Simulation) -> Figure:
    figure, (rain_axes, flow_axes) = create_panels(2, 1, 1.9)
    rain_axes.sharex(flow_axes)
    rain_axes.plot(simulation.forcing.rain.mean(axis=1), lw=0.7, drawstyle="steps-pre")
    rain_axes.set_ylabel("Rain (mm per step)")
    flow_axes.plot(simulation.outlet, lw=0.7)
    flow_axes.set_ylabel("Outlet (m³/s)")
    format_date_axis(flow_axes)
    return figure
