import json
import os
import subprocess
from pathlib import Path


def test_demo_runs_from_menu_in_qgis_desktop(profile, tmp_path):
    script, output_path = Path(__file__).with_name("desktop_script.py"), tmp_path / "output.json"
    command = ["qgis", "--nologo", "--noversioncheck", "--profiles-path", profile, "--code", script]
    environment = os.environ | {"OBSERVATIONS_PATH": str(output_path), "TMPDIR": str(tmp_path)}
    environment.setdefault("DISPLAY", "none")  # QGIS requires it even on the offscreen platform
    subprocess.run(command, env=environment, timeout=300, check=True)
    observations = json.loads(output_path.read_text())
    assert "error" not in observations, observations["error"]
    assert observations["is_panel_visible"]
    assert observations["event_loop_count"] > 20  # the run did not block the main thread
    report_path = Path(observations["opened_path"])
    summary = json.loads(report_path.with_name("summary.json").read_bytes())
    assert report_path.name == "report.html" and report_path.is_file()
    assert observations["group_names"] == [summary["title"]]
    assert not observations["child_pids"]  # unloading cancels a run
    assert observations["widget_count_after_unload"] == 0
    assert observations["widget_count_after_reload"] == 2
