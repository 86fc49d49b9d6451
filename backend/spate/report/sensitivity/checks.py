"""The section on the metamodels' fidelity, the sanity check and the convergence test."""

import pandas as pd
from matplotlib.figure import Figure

from spate.report.drawing import create_panels
from spate.report.page import Picture, Section
from spate.report.sensitivity.labels import (
    MAX_PLOTTED_PARAMETERS,
    MEASURE_TITLES,
    METAMODEL_TITLES,
    format_metamodel_label,
)
from spate.sensitivity.analysis import Analysis
from spate.sensitivity.sanity_check import CONFIGURATIONS

_CONFIGURATION_COLOURS = ("C0", "C1", "C2", "C3", "grey")
_SANITY_CHECK_MEASURES = {"pvi": "permutation importance", "mean_shap": "mean |SHAP|"}


def build_checks_section(analysis: Analysis, target: str) -> Section:
    caption = "Each metamodel on runs that it has not seen."
    pictures = [Picture(caption, lambda: _draw_fidelity(analysis, target), key=True)]
    if analysis.sanity_checks:
        caption = "Sanity check: five sizes and seeds of each metamodel should agree."
        pictures.append(Picture(caption, lambda: _draw_sanity_checks(analysis)))
    if (convergence := analysis.convergence) is not None:
        caption = (
            "Convergence: how far each measure, scaled to sum to 1, moves as the sample doubles."
        )
        pictures.append(Picture(caption, lambda: _draw_convergence(convergence)))
    return Section("Checks", pictures)


def _draw_fidelity(analysis: Analysis, target: str) -> Figure:
    figure, panels = create_panels(3, 3, 3)
    for axes, metamodel in zip(panels, analysis.metamodels, strict=True):
        results = metamodel.held_out_results
        axes.scatter(results, metamodel.held_out_predictions, 3, lw=0, alpha=0.5)
        axes.axline((results.mean(), results.mean()), slope=1, ls=":", color="grey")
        metrics = f"R² {metamodel.r2:.3f}, RMSE {metamodel.fidelity['rmse']:.2g}"
        title = f"{format_metamodel_label(metamodel)}\n{metrics}"
        axes.set(xlabel=target, ylabel="Predicted", title=title)
    return figure


def _draw_sanity_checks(analysis: Analysis) -> Figure:
    figure, panels = create_panels(4, 2, 2.7)
    names = analysis.total_indices.index[:MAX_PLOTTED_PARAMETERS]
    columns = pd.Index(analysis.runs.parameter_names).get_indexer(names)
    for axes, check in zip(panels, analysis.sanity_checks, strict=True):
        for (size, seed_offset), importances, colour in zip(
            CONFIGURATIONS, check.importances, _CONFIGURATION_COLOURS, strict=True
        ):
            label = f"Size {size}, seed {seed_offset + 1}"
            axes.plot(importances[columns], ".-", lw=0.8, color=colour, label=label)
        axes.set_xticks(range(names.size), names, rotation=60, ha="right")
        axes.set_title(
            f"{METAMODEL_TITLES[check.kind]}, {_SANITY_CHECK_MEASURES[check.measure]}\n"
            f"Kendall {check.compute_rank_correlation('kendall'):.2f}, "
            f"Spearman {check.compute_rank_correlation('spearman'):.2f}"
        )
    panels[0].legend(fontsize=7)
    return figure


def _draw_convergence(convergence: pd.DataFrame) -> Figure:
    figure, [axes] = create_panels(1, 1, 2.6)
    for measure, distances in convergence.items():
        axes.plot(distances.to_numpy(), "o-", ms=4, label=MEASURE_TITLES[measure])
    axes.set_xticks(range(len(convergence)), [f"{size:,}" for size in convergence.index])
    axes.set(xlabel="Samples", ylabel="Distance from half as many", ylim=(0, None))
    axes.legend()
    return figure
