import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w
from click.testing import CliRunner
from numpy.testing import assert_array_equal

from helpers import read_raster, simulate_hills, write_raster
from spate.cli.main import main
from spate.settings import WORKFLOWS

ROOT = Path(__file__).parents[1]


def invoke_cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_help_imports_no_scientific_library():
    command = [sys.executable, "-X", "importtime", "-m", "spate", "map", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--label-field" in result.stdout and "numpy" not in result.stderr


def test_the_demo_says_what_is_simulated_and_reruns_after_a_move(tmp_path):
    result = invoke_cli("demo", "--out", tmp_path / "a")
    assert result.exit_code == 0 and "simulated" in result.stdout
    moved = shutil.move(tmp_path / "a", tmp_path / "b")
    selected = json.loads((moved / "summary.json").read_bytes())["selected_features"]
    assert "simulated_rain" in selected and not any("noise" in name for name in selected)
    assert invoke_cli("run", moved / "study.toml", "--out", tmp_path / "c").exit_code == 0
    assert_array_equal(*(read_raster(tmp_path / name / "susceptibility.tif") for name in "bc"))


def test_json_lines(inputs, tmp_path):
    result = invoke_cli(
        "terrain", "--dem", inputs["dem"], "--only", "twi", "--out", tmp_path / "a/b", "--json"
    )
    start, *steps, last = map(json.loads, result.stdout.splitlines())
    shares = [step["done"] for step in steps]
    assert (start["event"], last["event"]) == ("start", "result")
    assert shares == sorted(shares) and shares[-1] == 1
    assert last["summary"] == json.loads((tmp_path / "a/b/summary.json").read_bytes())
    assert {path.name for path in tmp_path.rglob("*")} == {
        "pictures",
        "01.png",
        "a",
        "b",
        "twi.tif",
        "study.toml",
        "summary.json",
        "report.html",
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--factor", "missing.tif"], "missing.tif: there is no such file"),
        (["--factor", __file__], "cannot be read"),
        (["--only", "slop"], "no factor 'slop'"),
        (["--seed", "many"], "seed = 'many'"),
        (["--preset", "best"], "'default' or 'published'"),
        (["--dem-crs", "nowhere"], "not a known CRS"),
        (["--breaks", "0.5"], "four rising numbers"),
        (["--block-size", "99999"], "smaller --block-size"),
    ],
)
def test_bad_input_gets_status_2_and_one_message_and_leaves_nothing(
    inputs, tmp_path, flags, message
):
    result = invoke_cli(
        "map",
        "--dem",
        inputs["dem"],
        "--inventory",
        inputs["inventory"],
        *flags,
        "--out",
        tmp_path / "a/b",
    )
    assert result.exit_code == 2 and message in result.stderr and result.stderr.count("\n") == 1
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("= 1", "not a readable study"),
        ("format = 9", "Update Spate"),
        ('command = "demo"\ncolour = 1', "colour"),
    ],
)
def test_a_bad_study_is_refused(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    result = invoke_cli("run", tmp_path / "study.toml", "--out", tmp_path / "out")
    assert result.exit_code == 2 and message in result.stderr


def test_an_error_event_carries_its_setting_path_and_remedy(inputs, tmp_path):
    dem = write_raster(tmp_path / "dem.tif", simulate_hills(), crs=None)
    result = invoke_cli("terrain", "--dem", dem, "--out", tmp_path / "out", "--json")
    event = json.loads(result.stdout.splitlines()[-1])
    assert (event["event"], event["setting"], event["path"]) == ("error", "dem", str(dem))
    assert event["message"] == f"{dem}: {event['cause']} {event['remedy']}"
    assert event["references"][0] == {
        "text": "--dem-crs",
        "setting": "dem_crs",
        "layer_option": None,
    }


@pytest.mark.parametrize("command", WORKFLOWS)
def test_check_refuses_a_bad_input_of_every_command(command, tmp_path):
    """Each required input is a text file, which is valid for none of them."""
    (tmp_path / "notes.txt").write_text("These are not data.")
    values = {"date": "2020-01-01", "number": 1, "integer": 1}
    study = {
        option.name: values.get(option.kind, "notes.txt")
        for option in WORKFLOWS[command].list_options()
        if option.required
    }
    study |= {
        "explain": {"place": ["1,2"]},
        "catchment": {"rain": "notes.txt"},
        "storm": {"depths": "notes.txt"},
        "sensitivity": {"runs": "notes.txt", "target": "y"},
        "demo": {"question": "notes.txt"},
    }.get(command, {})
    (tmp_path / "study.toml").write_text(tomli_w.dumps(study | {"command": command}))
    result = invoke_cli("check", tmp_path / "study.toml", "--json")
    assert result.exit_code == 2
    assert study[json.loads(result.stdout.splitlines()[-1])["setting"]] == "notes.txt"


def test_a_directory_with_files_is_never_replaced(tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    assert invoke_cli("demo", "--out", tmp_path).exit_code == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["keep"]


def test_a_terminated_run_leaves_nothing(tmp_path):
    command = [sys.executable, "-m", "spate", "demo", "--out", tmp_path / "out", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        next(line for line in child.stdout if "Mapping" in line)
        child.terminate()
        child.communicate()
    assert child.returncode and not any(tmp_path.iterdir())


def test_the_settings_page_is_current():
    result = subprocess.run(
        [sys.executable, ROOT / "tools/reference.py"], capture_output=True, check=True
    )
    assert result.stdout == (ROOT / "docs/settings.md").read_bytes(), "Run `make docs`."


def test_doctor_names_what_is_wrong(monkeypatch):
    assert invoke_cli("doctor").exit_code == 0
    monkeypatch.setitem(sys.modules, "shap", None)
    result = invoke_cli("doctor")
    assert result.exit_code == 1 and "Libraries: FAILED" in result.stdout
