"""The map of the best predictors, with the proposed gauges."""

import pandas as pd

from spate.hydrology.measures import MEASURES
from spate.hydrology.ranking import Ranking
from spate.io.runs.summary import Layer
from spate.report import colours
from spate.report.catchments.maps import GAUGE_COLOUR
from spate.report.page import Picture
from spate.workflows.catchments.steps.site_layers import SiteLayers, Style

_GROUP_LEGEND = [
    (group, f"{adjective} predictor", colour)
    for adjective, (group, _, colour) in zip(("Best", "Fair", "Weak"), colours.GROUPS, strict=True)
]
_OUTLET_LEGEND_ENTRY = ("outlet", "Outlet", "#cccccc")


def write_ranking_layers(
    layers: SiteLayers,
    rankings: list[Ranking],
    contribution: pd.DataFrame | None,
    gauges: pd.DataFrame,
) -> tuple[list[Layer], Picture]:
    names, legend = layers.sites.index, list(_GROUP_LEGEND)
    if not names.isin(rankings[0].table.index).all():
        legend.append(_OUTLET_LEGEND_ENTRY)
    columns: dict[str, pd.Series] = {}
    styles: dict[str, Style] = {}
    for ranking in rankings:
        lead, table = ranking.dataset.lead, ranking.table
        columns[f"group_lead_{lead}"] = table["group"].reindex(names, fill_value="outlet")
        styles[f"group_lead_{lead}"] = f"Lead {lead}: group", legend
        for column in ("mean_rank", "rank_low", "rank_high", *MEASURES):
            columns[f"{column}_lead_{lead}"] = table[column]
        for measure, title in MEASURES.items():
            styles[f"{measure}_lead_{lead}"] = f"Lead {lead}: {title}", None
    columns["gauge_order"] = gauges["order"].astype(float)
    if contribution is not None:
        columns["peak_fall_percent"] = contribution["peak_fall_percent"]
        styles["peak_fall_percent"] = "Fall in outlet peaks without it (%)", None
    table = pd.DataFrame(columns, names)
    markers = layers.locate_markers(gauges, "Proposed gauge", GAUGE_COLOUR)
    map_layers = [
        layers.write_sites("importance", "Importance", table, styles),
        *layers.write_reaches(),
        *layers.write_markers(markers, "gauges", "Proposed gauges"),
    ]
    title = "The best predictors of the outlet's flow, which need not make its floods"
    return map_layers, layers.draw_map(title, table.iloc[:, 0], legend, markers)
