"""The agreement of a simulated hydrograph with a gauged one."""

import numpy as np
import pandas as pd

from spate.hydrology.floods import find_floods

MIN_STEP_COUNT = 30
_MAX_FLOODS = 10


def compute_skill(simulated: pd.Series, observed: pd.Series, radius: int) -> dict[str, float]:
    """NSE, KGE (Gupta et al. 2009), and the errors of the largest flood; empty without data."""
    valid_mask = simulated.notna() & observed.notna()
    model, gauge = simulated[valid_mask].to_numpy(), observed[valid_mask].to_numpy()
    if gauge.size < MIN_STEP_COUNT or not np.ptp(gauge):
        return {}
    correlation = np.corrcoef(model, gauge)[0, 1] if np.ptp(model) else 0
    ratios = np.array([correlation, model.std() / gauge.std(), model.mean() / gauge.mean()])
    largest = _compare_peak(simulated, observed, int(observed.where(valid_mask).argmax()), radius)
    return {
        "nse": 1 - np.mean((model - gauge) ** 2) / gauge.var(),
        "kge": 1 - np.linalg.norm(ratios - 1),
        "volume_error_percent": 100 * (ratios[2] - 1),
        "peak_error_percent": largest["peak_error_percent"],
        "timing_error_hours": largest["timing_error_hours"],
    }


def compare_floods(simulated: pd.Series, observed: pd.Series, radius: int) -> pd.DataFrame:
    """By time, the largest gauged floods and the simulated peak within `radius` steps of each."""
    flow = observed.where(simulated.notna()).to_numpy()
    peaks = find_floods(flow)
    peaks = np.sort(peaks[np.argsort(-flow[peaks])[:_MAX_FLOODS]])
    rows = [_compare_peak(simulated, observed, peak, radius) for peak in peaks]
    return pd.DataFrame(rows, observed.index[peaks])


def _compare_peak(
    simulated: pd.Series, observed: pd.Series, index: int, radius: int
) -> dict[str, float]:
    window, peak = simulated.iloc[max(index - radius, 0) : index + radius + 1], observed.iloc[index]
    return {
        "observed_m3s": peak,
        "simulated_m3s": window.max(),
        "peak_error_percent": 100 * (window.max() / peak - 1),
        "timing_error_hours": (window.idxmax() - observed.index[index]) / pd.Timedelta("1h"),
    }
