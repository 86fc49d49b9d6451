"""The plugin's QgsSettings keys. Their values persist in users' profiles across upgrades."""

PYTHON = "spate/python"
WHEEL_DIRECTORY = "spate/wheels"
RUNS_DIRECTORY = "spate/runs"
PANEL_CLOSED = "spate/panelClosed"
