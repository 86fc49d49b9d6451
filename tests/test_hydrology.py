"""The hydrologic methods against reference results, and the basin model files."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from helpers import REFERENCE, needs_real_data, simulate_rain, write_series
from spate import InputError
from spate.elements import Element, LagReach, Reach, Recession, Reservoir, Subbasin
from spate.hydrology.basin_model import BasinModel
from spate.hydrology.contribution import compute_contribution
from spate.hydrology.forecast import ForecastDataset
from spate.hydrology.parameters import compute_mockus_lag
from spate.hydrology.priorities import assign_priorities, compute_class_percent
from spate.hydrology.rain import compute_thiessen_mean
from spate.hydrology.routing import route_muskingum
from spate.hydrology.runoff import accumulate_event_rain, compute_rainfall_excess
from spate.hydrology.simulation import Forcing, simulate
from spate.io.basin_models.hms import read_hms_basin, write_hms_basin
from spate.io.basin_models.validation import validate_topology
from spate.settings.source import Source


def build_elements(lag=1.0, k=2.0, x=0.2, **upper_parameters):
    shared = {"curve_number": 80, "lag": lag}
    return [
        Subbasin(name="Upper", downstream="River", area=30, **shared, **upper_parameters),
        Reach(name="River", downstream="Mouth", k=k, x=x),
        Subbasin(name="Lower", downstream="Mouth", area=10, **shared),
        Element(name="Mouth"),
    ]


def simulate_uniform_rain(elements, rain, step=1):
    model = BasinModel(elements, step)
    times = pd.date_range("2020", periods=len(rain), freq=pd.Timedelta(hours=step).round("s"))
    depths = pd.DataFrame({basin.name: rain for basin in model.subbasins}, times, dtype=float)
    return simulate(model, Forcing(depths))


def compute_excess(rain):
    return compute_rainfall_excess(rain, accumulate_event_rain(rain, 1, 24), 80)


@needs_real_data
def test_scs_hydrograph_and_reservoir_match_hec_hms(run, tmp_path):
    model = REFERENCE / "hms-scs/Exam2_Smallbasin.basin"
    reference = pd.read_csv(REFERENCE / "hms-scs/hms_5min.csv")
    rain = write_series(tmp_path / "rain.csv", "5min", rain=reference["precip_in"] * 25.4)
    with pytest.raises(InputError, match=r"StorageDischarge\.csv beside.*--reservoirs"):
        run("simulate", basins=model, rain=rain)
    table = REFERENCE / "hms-reservoir/storage_outflow.csv"
    result = run("simulate", basins=model, rain=rain, reservoirs=table)
    flows = pd.read_csv(result.folder / "discharge.csv")[: len(reference)]
    assert list(flows) == ["time", "CompositeBasin", "outlet"]
    outflow = pd.read_csv(REFERENCE / "hms-reservoir/series.csv")["outflow_cfs"][1:]
    for name, expected in {"CompositeBasin": reference["flow_cfs"], "outlet": outflow}.items():
        assert_allclose(flows[name] / 0.3048**3, expected, atol=1e-4 * expected.max())


@needs_real_data
def test_clark_hydrograph_and_recession_match_hec_hms(run, tmp_path):
    """The first sub-basin of the original file, without its losses."""
    header, subbasin, *_ = (REFERENCE / "hms-muskingum/Kelani.basin").read_text().split("End:")
    subbasin = subbasin.replace("Green and Ampt", "None").replace("Downstream: Reach-1", "")
    model = tmp_path / "model.basin"
    model.write_text(f"{header}End:{subbasin}End:")
    reference = pd.read_csv(REFERENCE / "hms-clark/series.csv")[1:]
    rain = write_series(tmp_path / "rain.csv", "5min", rain=reference["excess_mm"])
    flows = pd.read_csv(run("simulate", basins=model, rain=rain).folder / "discharge.csv")
    assert_allclose(flows["outlet"][: len(reference)], reference["total_flow_m3s"], atol=1e-5)


@needs_real_data
@pytest.mark.parametrize(
    ("event", "reach", "k", "x"),
    [("may", 1, 6, 0.3), ("may", 2, 2.5, 0.02), ("feb", 1, 2.5, 0.2), ("feb", 2, 1, 0.01)],
)
def test_routing_matches_hec_hms(event, reach, k, x):
    table = pd.read_csv(REFERENCE / f"hms-muskingum/{event}2020_5min.csv")
    inflow, expected = (table[f"reach{reach}_{end}_m3s"].to_numpy() for end in ("in", "out"))
    outflow = route_muskingum(inflow, k, x, 2, 5 / 60)
    assert_allclose(outflow, expected, atol=1e-6 * expected.max(), rtol=0)


@needs_real_data
def test_unsupported_methods_are_listed():
    with pytest.raises(InputError, match=r"LossRate: Green and Ampt in SB-1; LossRate"):
        read_hms_basin(Source(REFERENCE / "hms-muskingum/Kelani.basin"))


@needs_real_data
def test_runoff_depths_match_tr55():
    table = pd.read_csv(REFERENCE / "nrcs-tables/tr55_runoff_depth.csv", index_col=0)
    rain = np.diff(np.r_[0, table.index]) * 25.4
    for column, expected in table.items():
        excess = compute_rainfall_excess(rain, rain.cumsum() - rain, float(column.split()[-1]))
        assert_allclose(excess.cumsum() / 25.4, expected, atol=0.015)


def test_lag_matches_the_handbook_formula():
    assert compute_mockus_lag(0.3048, 4, 1000 / 15) == pytest.approx(1000**0.8 * 6**0.7 / 3800)


def test_losses_reset_only_after_the_dry_spell():
    rain = np.r_[50, np.zeros(24), 50, np.zeros(23), 50]
    first, second, third = compute_excess(rain)[rain > 0]
    assert first == second == pytest.approx(37.3**2 / 100.8) and third > 2 * second


def test_dew_does_not_stop_the_losses_from_resetting():
    storms = np.tile(np.r_[np.zeros(236), 4, 12, 10, 4], 4)
    dew = 0.1 * (np.arange(storms.size) % 12 == 0)
    assert compute_excess(storms + dew).sum() == pytest.approx(4 * 17.3**2 / 80.8, rel=0.05)


def test_a_gentle_start_of_a_storm_is_not_lost_to_the_reset():
    rain = np.r_[np.zeros(30), np.full(10, 0.2), 48]
    assert compute_excess(rain).sum() == pytest.approx(37.3**2 / 100.8)


def test_hydrograph_runs_to_its_end():
    storm = [2, 8, 20, 12]
    actual = simulate_uniform_rain(build_elements(), storm)
    expected = simulate_uniform_rain(build_elements(), storm + [0] * 60).outlet
    assert len(expected) == 64 and actual.outlet.idxmax() == expected.idxmax() > expected.index[3]
    assert actual.outlet.sum() == pytest.approx(expected.sum(), rel=1e-4)


@given(st.floats(0, 9), st.floats(0, 20), st.floats(0, 0.5), st.sampled_from([1 / 12, 1, 24]))
def test_volume_is_conserved_and_flow_is_non_negative(lag, k, x, step):
    simulation = simulate_uniform_rain(build_elements(lag, k, x), simulate_rain(400), step)
    outlet, balance = simulation.outlet, simulation.balance
    assert abs(balance.error_percent) < 0.001 and outlet.min() >= 0
    assert outlet.sum() * step * 3.6 / 40 == pytest.approx(balance.outflow_mm)


def test_paper_routing_is_a_pure_delay():
    simulation = simulate_uniform_rain(build_elements(k=1, x=0.5), simulate_rain(400))
    local_flows = simulation.tabulate_flows(simulation.local_flows)
    expected = local_flows["Upper"].shift() + local_flows["Lower"]
    assert_allclose(simulation.outlet[1:], expected[1:], atol=1e-8)


def test_lag_reach_is_a_pure_delay():
    upper, _, *others = build_elements()
    elements = [upper, LagReach(name="River", downstream="Mouth", k=3), *others]
    flows = simulate_uniform_rain(elements, simulate_rain(400)).outflows
    assert flows["Upper"].any() and np.allclose(flows["River"][3:], flows["Upper"][:-3])


def test_attenuation_does_not_depend_on_the_time_step():
    peaks = [
        simulate_uniform_rain(build_elements(3, 8), np.full(6 * n, 15 / n), 1 / n).outlet.max()
        for n in (1, 4, 12)
    ]
    assert_allclose(peaks, peaks[0], rtol=0.03)


def test_contribution_is_proportional_to_area_without_routing():
    simulation = simulate_uniform_rain(build_elements(k=0), simulate_rain(900))
    table = compute_contribution(simulation).table
    assert table["peak_fall_percent"].to_dict() == pytest.approx({"Upper": 75, "Lower": 25})
    assert table["peak_share"].to_dict() == pytest.approx({"Upper": 0.75, "Lower": 0.25})
    assert_allclose(table["peak_share_per_km2"], 1 / 40)


@given(
    st.floats(0.5, 6),
    st.floats(1e3, 1e6),
    st.floats(0.5, 30),
    st.sampled_from([0.25, 1]),
    st.booleans(),
)
def test_parts_of_the_flow_sum_to_it_through_reservoirs_and_unstable_reaches(
    k, volume, release, step, is_throttled
):
    upper, reach, lower, mouth = build_elements(k=k, x=0.45)
    elements = [upper, reach.update(subreaches=1), lower, mouth.update(downstream="Dam")]
    dam = Reservoir.from_volume("Dam", volume, release).update(is_throttled=is_throttled)
    simulation = simulate_uniform_rain([*elements, dam], simulate_rain(300), step)
    flows, network = simulation.outflows, simulation.model.network
    parts = [
        network.trace_component(flows, name, flow) for name, flow in simulation.local_flows.items()
    ]
    assert flows["River"].min() >= 0
    assert_allclose(sum(parts), flows["Dam"], atol=1e-7)


def test_fall_in_the_peak_equals_a_simulation_without_the_subbasin():
    upper, reach, lower, mouth = build_elements()
    below = [lower, mouth.update(downstream="Dam"), Reservoir.from_volume("Dam", 3e5, 20)]
    storm = [10, 30, 30, 10]
    whole = simulate_uniform_rain([upper, reach, *below], storm)
    expected = 100 * (1 - simulate_uniform_rain(below, storm).outlet.max() / whole.outlet.max())
    actual = compute_contribution(whole).table["peak_fall_percent"]["Upper"]
    assert actual == pytest.approx(expected, rel=1e-3)


def test_flow_is_unknown_until_the_losses_reset_after_a_gap():
    rain = np.r_[np.nan, np.tile([0] * 19 + [20], 2), np.zeros(60), 50, np.zeros(30)]
    outlet = simulate_uniform_rain(build_elements(), rain).outlet
    assert outlet[40:46].isna().all() and outlet[60:].notna().all() and outlet[100:].max() > 0


def test_missing_rain_masks_the_flow_for_the_response_time():
    rain = simulate_rain(300)
    rain[100:130] = np.nan, *[0] * 29
    gap_mask = simulate_uniform_rain(build_elements(), rain).outlet.isna()
    assert gap_mask[100:106].all() and not gap_mask[:100].any() and not gap_mask[120:].any()


def test_thiessen_weights_omit_gauges_with_missing_values():
    gauge_xy = np.array([[0, 0], [40, 0], [100, 0]])
    sample_xy = np.c_[np.arange(100) + 0.5, np.zeros(100)]
    depths = np.array([[1, 2, 4], [1, np.nan, 4], [np.nan] * 3])
    assert_allclose(compute_thiessen_mean(depths, gauge_xy, sample_xy), [2.4, 2.5, np.nan])


def test_lead_is_applied_before_missing_rows_are_dropped():
    outlet = pd.Series([0, 1, 2, np.nan, 4, 5, 6.0])
    dataset = ForecastDataset.from_series(pd.DataFrame({"a": outlet}), outlet, 2)
    assert list(zip(dataset.x[:, 0], dataset.y, strict=True)) == [(0, 2), (2, 4), (4, 6)]


def test_class_percent_omits_unmapped_cells():
    assert compute_class_percent(np.array([0, 0, 1, 3, 3, 4, 5]), (4, 5)) == 40
    assert np.isnan(compute_class_percent(np.zeros(3, int), (4, 5)))


def test_priorities_combine_dominance_and_susceptibility():
    groups = pd.Series(["dominant", "dominant", "moderate", "minor"])
    priorities = assign_priorities(groups, pd.Series([40, 10, 30, 20]))
    assert list(priorities) == ["both", "source", "local", "neither"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"downstream": "Upper"}, "cycle: (Upper, River, Upper|River, Upper, River)"),
        ({"downstream": "Sea"}, "River drains to Sea"),
        ({"downstream": None}, "2 outlets: River, Mouth"),
        ({"name": "Lower"}, "2 elements are named Lower"),
    ],
)
def test_invalid_topology_is_rejected(tmp_path, changes, message):
    upper, reach, *others = build_elements()
    with pytest.raises(InputError, match=message):
        validate_topology(Source(tmp_path), [upper, reach.model_copy(update=changes), *others])


@pytest.mark.parametrize("unit_system", ["metric", "english"])
def test_basin_file_round_trip(tmp_path, unit_system):
    upper, reach, lower, mouth = build_elements(impervious=12, abstraction=7, position=(500.5, 40))
    recession = Recession(initial_flow=2, daily_factor=0.8, threshold_ratio=0.1)
    elements = [
        upper,
        reach,
        lower.update(clark_storage=2.5, base_flow=recession),
        mouth.update(downstream="Canal"),
        LagReach(name="Canal", downstream="Dam/1", k=0.5),
        Reservoir(name="Dam/1", storage=(0, 1e4, 5e4), outflow=(0, 2, 9), initial_storage=500),
    ]
    path = tmp_path / "model.basin"
    write_hms_basin(path, elements, unit_system)
    for actual, expected in zip(read_hms_basin(Source(path)), elements, strict=True):
        assert type(actual) is type(expected)
        for name, value in expected.model_dump(exclude={"subreaches"}).items():
            assert actual.model_dump()[name] == pytest.approx(value)


@given(st.data())
def test_corrupted_basin_file_is_read_or_rejected(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "corrupted.basin"
    write_hms_basin(path, build_elements(), "metric")
    tokens = re.split(r"(\s+)", path.read_text())
    replacements = st.sampled_from(["", "\n", "-1", "nan", "Upper", ":"])
    for _ in range(3):
        tokens[data.draw(st.integers(0, len(tokens) - 1))] = data.draw(replacements)
    path.write_text("".join(tokens))
    try:
        elements = read_hms_basin(Source(path, setting="basins"))
    except InputError as error:
        assert (error.path, error.setting) == (path, "basins")
    else:
        assert sum(element.downstream is None for element in elements) == 1
