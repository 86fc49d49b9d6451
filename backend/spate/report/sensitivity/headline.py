"""The conclusions of a sensitivity analysis, in a few sentences."""

from spate.report.sensitivity.labels import (
    METAMODEL_TITLES,
    format_fidelity_suffix,
    get_index_title,
)
from spate.sensitivity.analysis import NEGLIGIBLE_INDEX, Analysis


def compose_headline(analysis: Analysis, target: str) -> list[str]:
    sentences = [_describe_ranking(analysis, target)]
    if fixable_parameters := analysis.list_fixable_parameters():
        sentences.append(
            "These can be fixed at any value in their range, as each accounts for under "
            f"{NEGLIGIBLE_INDEX:.0%} of the variance: {', '.join(fixable_parameters)}."
        )
    fidelities = "; ".join(
        f"{METAMODEL_TITLES[metamodel.kind].lower()} {metamodel.r2:.2f}"
        + format_fidelity_suffix(metamodel)
        for metamodel in analysis.metamodels
    )
    sentences.append(f"R² of the metamodels on held-out runs: {fidelities}.")
    if analysis.has_sobol_indices and analysis.surrogate.is_faithful:
        sentences.append(
            f"The {METAMODEL_TITLES[analysis.surrogate.kind].lower()}, from 1 in "
            f"{analysis.runs.block_size} of the runs, is within "
            f"{analysis.compute_surrogate_error():.3f} of every Sobol' total index."
        )
    return sentences


def _describe_ranking(analysis: Analysis, target: str) -> str:
    top_indices = analysis.total_indices["importance"].dropna().head(3)
    if top_indices.empty:
        return (
            "No parameter can be ranked: no metamodel reproduces the runs. Give more runs, or a "
            "Sobol' design."
        )
    parameters = ", ".join(f"{name} ({value:.2f})" for name, value in top_indices.items())
    sentence = f"By {get_index_title(analysis).lower()}, {target} depends most on {parameters}."
    if analysis.is_reliable:
        return sentence
    return f"{sentence} This is only a hint, as the metamodel is not faithful."
