"""The section that ranks the parameters and compares the measures."""

import numpy as np
from matplotlib.figure import Figure

from spate.report.drawing import create_panels
from spate.report.page import Picture, Section, Table
from spate.report.sensitivity.labels import (
    MAX_PLOTTED_PARAMETERS,
    MEASURE_TITLES,
    METAMODEL_TITLES,
    format_metamodel_label,
    get_index_title,
)
from spate.sensitivity.analysis import Analysis


def build_indices_section(analysis: Analysis, target: str) -> Section:
    titles = {"total_sobol": "Total, Sobol'", "first_sobol": "First order, Sobol'", "beta2": "β²"}
    titles |= {
        f"total_{metamodel.kind}": format_metamodel_label(metamodel)
        for metamodel in analysis.metamodels
    }
    table = analysis.tabulate_measures().filter(list(titles)).rename(columns=titles)
    definition = (
        "The inputs are dependent, so these are permutation importances over twice the variance, "
        "and not shares of it."
        if analysis.dependent_parameters
        else f"A total index is the share of the variance of {target} in which a parameter "
        "has a part, alone or with others."
    )
    return Section(
        "Which parameters matter",
        [
            definition,
            Picture(
                "Each measure scaled to sum to 1, with 95% intervals.",
                lambda: _draw_ranking(analysis),
                key=True,
            ),
            Table("The indices. indices.csv has every measure and its interval.", table, "z.3f"),
            Picture(
                "The measures against one another. The dotted line is the theory.",
                lambda: _draw_comparison(analysis),
            ),
        ],
    )


def _draw_ranking(analysis: Analysis) -> Figure:
    names = analysis.total_indices.index[:MAX_PLOTTED_PARAMETERS]
    figure, panels = create_panels(2, 2, 1.2 + 0.33 * names.size)
    titles = {"pvi": MEASURE_TITLES["pvi"], "shap": MEASURE_TITLES["mean_shap"]}
    for axes, (prefix, title) in zip(panels, titles.items(), strict=True):
        tables = {
            format_metamodel_label(metamodel): analysis.measures[f"{prefix}_{metamodel.kind}"]
            for metamodel in analysis.metamodels
        }
        if analysis.has_sobol_indices:
            tables[MEASURE_TITLES["total_sobol"]] = analysis.measures["total_sobol"]
        for index, (label, table) in enumerate(tables.items()):
            normalised = table / (abs(table["importance"].sum()) or 1)
            value, low, high = normalised.loc[names].to_numpy().T
            axes.barh(
                np.arange(names.size) + 0.2 * index - 0.3,
                value,
                0.2,
                xerr=[value - low, high - value],
                label=label,
                error_kw={"lw": 0.6},
            )
        axes.set_yticks(range(names.size), names)
        axes.set(xlabel=title, ylim=(names.size - 0.5, -0.5))
    panels[0].legend(loc="lower right")
    return figure


def _draw_comparison(analysis: Analysis) -> Figure:
    figure, (total_axes, shap_axes, linear_axes) = create_panels(3, 3, 3)
    values = {name: table["importance"] for name, table in analysis.measures.items()}
    if analysis.has_sobol_indices:
        reference, reference_title = values["total_sobol"], "Sobol' total index"
    else:
        kind = analysis.surrogate.kind
        reference, reference_title = values[f"total_{kind}"], METAMODEL_TITLES[kind]
    for metamodel in analysis.metamodels:
        label = format_metamodel_label(metamodel)
        total_axes.scatter(reference, values[f"total_{metamodel.kind}"], 14, label=label)
        shap_axes.scatter(reference, values[f"shap_{metamodel.kind}"], 14)
    linear_axes.scatter(values["beta2"], values["total_linear"], 14, "C2")
    for axes in (total_axes, linear_axes):
        axes.axline((0, 0), slope=1, ls=":", color="grey")
    index_title = get_index_title(analysis)
    total_axes.set(xlabel=reference_title, ylabel=f"{index_title}, metamodel")
    shap_axes.set(xlabel=reference_title, ylabel=MEASURE_TITLES["mean_shap"])
    linear_axes.set(xlabel=MEASURE_TITLES["beta2"], ylabel=f"{index_title}, linear")
    total_axes.legend(fontsize=7)
    return figure
