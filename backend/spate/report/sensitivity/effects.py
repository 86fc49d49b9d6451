"""The section on the direction and shape of each parameter's effect."""

import numpy as np
from matplotlib.figure import Figure

from spate.report.drawing import create_panels, draw_beeswarm
from spate.report.page import Picture, Section
from spate.report.sensitivity.labels import format_metamodel_label
from spate.sensitivity.analysis import Analysis


def build_effects_section(analysis: Analysis, target: str) -> Section:
    label = format_metamodel_label(analysis.surrogate).lower()
    caption = f"SHAP values of the {label}. Red is a high value of the parameter."
    return Section("How they act", [Picture(caption, lambda: _draw_shap_values(analysis, target))])


def _draw_shap_values(analysis: Analysis, target: str) -> Figure:
    shap_values, names = analysis.surrogate.shap_values, analysis.runs.parameter_names
    x, y = (values[: len(shap_values)] for values in analysis.runs.get_matrix_a())
    figure, (beeswarm_axes, dependence_axes, target_axes) = create_panels(3, 3, 3.4)
    draw_beeswarm(beeswarm_axes, shap_values, x, names, "SHAP value")
    top_column = np.abs(shap_values).mean(axis=0).argmax()
    dependence_axes.scatter(x[:, top_column], shap_values[:, top_column], 6, lw=0)
    dependence_axes.set(xlabel=names[top_column], ylabel=f"SHAP value of {names[top_column]}")
    target_axes.scatter(y, shap_values[:, top_column], 6, x[:, top_column], cmap="coolwarm", lw=0)
    target_axes.set(xlabel=target)
    return figure
