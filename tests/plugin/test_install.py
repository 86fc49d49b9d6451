import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from qgis.core import QgsProcessingException, QgsProcessingFeedback, QgsSettings

from plugin.helpers import FORMAT_1_DIRECTORY


@pytest.fixture
def environment(processing, tmp_path, monkeypatch):
    """The `environment` module, with an empty install directory and no user interpreter."""
    from spate_qgis.backend import environment

    monkeypatch.delenv("SPATE_PYTHON")
    monkeypatch.setattr(environment, "get_install_directory", lambda: tmp_path / "mon dossier é")
    yield environment
    QgsSettings().remove("spate")
    QgsSettings().remove("proxy")


def create_executable(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o755)
    return path


def test_install_replaces_outdated_backend_and_survives_failed_repairs(
    processing, environment, tmp_path, monkeypatch
):
    from spate_qgis.resources import read_plugin_version

    directory = environment.get_install_directory()
    venv.create(directory / "env-outdated", symlinks=True)  # as installed on Python 3.11 to 3.13
    (directory / f"current-{read_plugin_version()}").write_text("env-outdated")
    (directory / "python").mkdir()
    monkeypatch.setenv("PYTHONHOME", sys.prefix)
    monkeypatch.setenv("PYTHONEXECUTABLE", sys.executable)
    monkeypatch.setenv("PROJ_DATA", f"{sys.prefix}/share/proj")
    outdated_paths = set(directory.iterdir())
    assert not environment.is_backend_ready()
    with pytest.raises(QgsProcessingException, match="no backend yet"):
        processing.run("spate:demo", {"OUTPUT": str(tmp_path / "run")})
    python = Path(processing.run("spate:install", {})["PYTHON"])
    assert outdated_paths.isdisjoint(directory.iterdir())

    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda percent: percent >= 10 and feedback.cancel())
    with pytest.raises(QgsProcessingException, match="cancelled"):
        processing.run("spate:install", {}, feedback=feedback)
    with pytest.raises(QgsProcessingException, match="could not be set up"):
        processing.run("spate:install", {"WHEELS": str(tmp_path)})
    assert environment.find_managed_python() == python
    assert environment.list_environment_directories() == [python.parents[1]]

    check_outputs = processing.run("spate:install", {"ACTION": 1})
    assert check_outputs["PYTHON"] == str(python) and "Python 3.15" in check_outputs["FINDINGS"]
    demo_outputs = processing.run("spate:demo", {"OUTPUT": str(tmp_path / "crue d'été")})
    assert demo_outputs["AUC_SPATIAL"] > 0.9
    process = subprocess.run([python, "-I", "-c", "import qgis"], env={}, capture_output=True)
    assert b"ModuleNotFoundError" in process.stderr
    processing.run("spate:install", {"ACTION": 2})
    assert not environment.is_backend_ready() and not any(directory.iterdir())


def test_offline_install_rejects_other_python_versions(
    processing, environment, tmp_path, monkeypatch
):
    (tmp_path / "python3.15").symlink_to(sys.executable)  # QGIS's older interpreter
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(QgsProcessingException, match=r"Python 3\.15 was not found"):
        processing.run("spate:install", {"WHEELS": str(tmp_path)})
    assert not environment.list_environment_directories()


def test_qgis_proxy_is_passed_to_installer(environment):
    from spate_qgis.backend.network import build_network_variables

    proxy = {"Enabled": True, "Host": "localhost", "Port": "3128", "User": "a@b", "Password": "p/q"}
    for key, value in proxy.items():
        QgsSettings().setValue(f"proxy/proxy{key}", value)
    assert build_network_variables()["HTTPS_PROXY"] == "http://a%40b:p%2Fq@localhost:3128"


def test_base_python_discovery_on_windows(processing, tmp_path, monkeypatch):
    from spate_qgis.backend.discovery import find_base_pythons

    expected = [
        create_executable(tmp_path / directory / "python.exe")
        for directory in ("Python/pythoncore-3.15-64", "Programs/Python/Python315")
    ]
    create_executable(tmp_path / "Python/pythoncore-3.14-64/python.exe")
    create_executable(tmp_path / "Programs/Python/Python312/python.exe")
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "win32")
    assert find_base_pythons() == expected


def test_base_python_discovery_skips_macos_bundles(processing, tmp_path, monkeypatch):
    from spate_qgis.backend.discovery import find_base_pythons

    bundled_python = create_executable(tmp_path / "QGIS.app/Contents/MacOS/python3.15")
    expected = create_executable(tmp_path / "bin/python3.15")
    monkeypatch.setenv("PATH", f"{bundled_python.parent}:{expected.parent}")
    monkeypatch.setattr(sys, "platform", "darwin")
    assert find_base_pythons()[0] == expected


@pytest.mark.parametrize("relative_path", ["bin/python3", "python"])
def test_qgis_python_is_found_in_macos_bundle(processing, tmp_path, monkeypatch, relative_path):
    from spate_qgis.backend.discovery import find_qgis_python

    expected = create_executable(tmp_path / "QGIS.app/Contents/MacOS" / relative_path)
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path / "Frameworks"))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "QGIS.app/Contents/MacOS/QGIS"))
    assert find_qgis_python() == expected


def test_paths_and_variables_on_windows(processing, monkeypatch):
    from spate_qgis.backend.environment import get_install_directory, get_python_path
    from spate_qgis.backend.process import build_environment

    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setenv("LOCALAPPDATA", "/Local")
    monkeypatch.setenv("SYSTEMROOT", "/Windows")
    monkeypatch.setenv("PROJ_LIB", "/QGIS/proj")
    assert get_install_directory() == Path("/Local/Spate")
    variables = build_environment(get_python_path(Path("/env")))
    assert variables["PATH"].split(os.pathsep) == ["/env/Scripts", "/Windows/System32"]
    assert "SYSTEMROOT" in variables and "PROJ_LIB" not in variables


@pytest.mark.parametrize(
    ("study_text", "expected"),
    [
        ((FORMAT_1_DIRECTORY / "temperature/study.toml").read_text(), True),
        ((FORMAT_1_DIRECTORY / "map/study.toml").read_text(), False),
        ("command = 'demo'\nquestion = 'temperature'", True),
        ("command = 'demo'", False),
        ('\ufeff  "command" = """predict"""', True),
        ("command = 'map'\nlabel_field = '''\ncommand = 'temperature'\n'''", False),
        ("command = 'temperature", False),
    ],
    ids=["temperature", "map", "demo", "default demo", "quoted key", "multiline string", "invalid"],
)
def test_needs_torch_for_stored_study(processing, tmp_path, study_text, expected):
    from spate_qgis.backend.protocol import read_study
    from spate_qgis.backend.workflows import needs_torch

    study_path, python = tmp_path / "study.toml", Path(os.environ["SPATE_PYTHON"])
    study_path.write_text(study_text, encoding="utf-8")
    assert needs_torch(read_study(python, study_path, QgsProcessingFeedback())) is expected
