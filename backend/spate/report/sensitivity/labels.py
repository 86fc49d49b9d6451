"""The names of metamodels and measures, as the report shows them."""

from spate.sensitivity.analysis import Analysis
from spate.sensitivity.metamodels import Metamodel

MAX_PLOTTED_PARAMETERS = 15
METAMODEL_TITLES = {"trees": "Boosted trees", "network": "Neural network", "linear": "Linear model"}
MEASURE_TITLES = {
    "pvi": "Permutation importance",
    "mean_shap": "Mean |SHAP|",
    "beta2": "β²",
    "total_sobol": "Sobol' total",
}


def format_metamodel_label(metamodel: Metamodel) -> str:
    return METAMODEL_TITLES[metamodel.kind] + format_fidelity_suffix(metamodel)


def format_fidelity_suffix(metamodel: Metamodel) -> str:
    return "" if metamodel.is_faithful else " (unfaithful)"


def get_index_title(analysis: Analysis) -> str:
    return "Scaled permutation importance" if analysis.dependent_parameters else "Total index"
