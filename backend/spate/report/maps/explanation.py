"""What drives the default map, and what drives one place."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spate.compute import Array
from spate.learning.blend import BlendMember
from spate.report.drawing import MapPreviews, create_panels, draw_bars, draw_beeswarm
from spate.report.maps.diagnostic_maps import build_reliability_section
from spate.report.page import Block, Picture, Section, Table
from spate.susceptibility.explanation import Explanation
from spate.susceptibility.features import Feature
from spate.susceptibility.model import SusceptibilityModel

_MAX_BARS = 12


def build_explanation_sections(
    explanation: Explanation, members: list[BlendMember], model_weight: float, previews: MapPreviews
) -> list[Section]:
    drivers: list[Block] = [
        "Factors that say much the same thing are grouped into themes. These figures show what "
        "the model uses, not what causes floods.",
        Picture(
            "How far each theme moves the score, up or down, on average.",
            lambda: _draw_mean_abs_shap(explanation),
            key=True,
        ),
        "A second test shuffles a factor's values and sees how much worse the map gets on unseen "
        "ground. It shows what nothing else can stand in for, so its order can differ.",
        Picture(
            "Permutation importance on unseen ground, with 95% intervals over the shuffles.",
            lambda: _draw_importance(explanation),
        ),
    ]
    if explanation.ale_curves:
        caption = (
            "How the score rises and falls with each leading factor (accumulated local effects). "
            "The axes are stretched so that samples are evenly spread."
        )
        drivers.append(Picture(caption, lambda: _draw_ale_curves(explanation)))
    blend = pd.DataFrame(
        {
            "Weight": [member.weight for member in members],
            "Features kept": [member.columns.size for member in members],
        },
        [member.name for member in members],
    )
    selection = pd.DataFrame(
        {
            member.name: np.where(
                np.isin(np.arange(len(explanation.features)), member.columns), "kept", ""
            )
            for member in members
        },
        [feature.label for feature in explanation.features],
    )
    technical: list[Block] = [
        "Three models are blended. Each chose the features that mattered more to it than shuffled "
        "copies did, and is weighted by its skill on spatial folds. By the same kind of test, the "
        f"blend has a weight of {model_weight:.0%}, and the terrain model the rest.",
        Table("The blend", blend, {"Weight": ".2f"}),
        Table("The features that each model kept", selection, collapsed=True),
        Picture(
            f"Exact SHAP values for {len(explanation.rows)} samples. Red is a high value of the "
            "feature, blue a low one.",
            lambda: _draw_shap_values(explanation),
        ),
    ]
    if explanation.ale_curves:
        technical += [
            Picture(
                "SHAP value against the value of each leading factor.",
                lambda: _draw_dependence(explanation),
            ),
            Picture(
                "Correlation among the leading quantities, at the samples.",
                lambda: _draw_correlation(explanation),
            ),
            Table(
                "Variance inflation (VIF) and closest correlate. Overlap does not harm the map, "
                "but it splits the credit among factors.",
                _tabulate_collinearity(explanation),
                {"VIF": ".3g", "Correlation": ".2f"},
                collapsed=True,
            ),
        ]
    return [
        Section("What drives it", drivers),
        build_reliability_section(previews),
        Section("Inside the model", technical),
    ]


def build_terrain_section(model: SusceptibilityModel) -> Section:
    def draw_terms() -> Figure:
        columns = model.estimator.used_columns
        columns = columns[np.ptp(model.training[:, columns], axis=0) > 0]
        figure, axes = create_panels(columns.size, 3, 2.3)
        quantiles = np.quantile(model.training, np.linspace(0, 1, 41), axis=0, method="nearest")
        contributions = model.explainer.compute_shap(quantiles)
        for panel, column in zip(axes, columns, strict=True):
            panel.plot(contributions[:, column])
            _format_quantile_axis(panel, axes[0], model.features[column], quantiles[:, column])
        axes[0].set_ylabel("Effect (log-odds)")
        return figure

    text = (
        "The terrain model is a fixed formula, which learns nothing from local records. A place "
        "scores higher the lower it lies above a stream for that stream's size, the larger the "
        "nearest catchment, and the lower it lies in its surroundings."
    )
    caption = (
        "The terms that vary on this map. Each axis is stretched so that the area is evenly spread."
    )
    return Section("What drives it", [text, Picture(caption, draw_terms, key=True)])


def build_point_section(title: str, rows: pd.DataFrame, scale: str) -> Section:
    def draw_figure() -> Figure:
        figure, (left, right) = create_panels(2, 2, 3.4)
        themes = (
            rows.groupby("theme")["contribution"]
            .sum()
            .sort_values(key=abs, ascending=False)
            .head(_MAX_BARS)
        )
        draw_bars(left, list(themes.index), themes.to_numpy(), f"By theme ({scale})")
        top = rows.head(_MAX_BARS)
        draw_bars(
            right,
            list(top["title"] + ": " + top["value"]),
            top["contribution"].to_numpy(),
            f"By factor ({scale})",
        )
        return figure

    return Section(
        title,
        [
            Picture(
                "Exact SHAP values. Blue bars raise the score and orange bars lower it.",
                draw_figure,
            )
        ],
    )


def _draw_mean_abs_shap(explanation: Explanation) -> Figure:
    top = explanation.mean_abs_shap.head(_MAX_BARS)
    figure, [axes] = create_panels(1, 1, 0.8 + 0.2 * len(top))
    draw_bars(axes, list(top.index), top.to_numpy(), "Mean |SHAP value| (log-odds)")
    return figure


def _draw_importance(explanation: Explanation) -> Figure:
    figure, axes = create_panels(2, 2, 3.4)
    titles = {feature.factor: feature.title for feature in explanation.features}
    for panel, name, table in zip(
        axes,
        ("By theme", "By factor"),
        (explanation.by_theme, explanation.by_factor.rename(titles)),
        strict=True,
    ):
        top = table.head(_MAX_BARS)
        draw_bars(
            panel,
            list(top.index),
            top["importance"].to_numpy(),
            "AUC lost",
            (top["high"] - top["importance"]).to_numpy(),
        )
        panel.set_title(name)
    return figure


def _draw_ale_curves(explanation: Explanation) -> Figure:
    figure, axes = create_panels(len(explanation.ale_curves), 3, 2.3)
    for panel, (column, curve) in zip(axes, explanation.ale_curves.items(), strict=True):
        panel.plot(curve.effect)
        _format_quantile_axis(panel, axes[0], explanation.features[column], curve.values)
    axes[0].set_ylabel("Effect on the score")
    return figure


def _draw_dependence(explanation: Explanation) -> Figure:
    figure, axes = create_panels(len(explanation.ale_curves), 3, 2.3)
    for panel, (column, curve) in zip(axes, explanation.ale_curves.items(), strict=True):
        positions = np.interp(
            explanation.rows[:, column], curve.values, np.arange(curve.values.size)
        )
        panel.scatter(positions, explanation.shap[:, column], s=8, lw=0)
        _format_quantile_axis(panel, axes[0], explanation.features[column], curve.values)
    axes[0].set_ylabel("SHAP value (log-odds)")
    return figure


def _format_quantile_axis(panel: Axes, first: Axes, feature: Feature, values: Array) -> None:
    ticks = np.unique(np.linspace(0, values.size - 1, 5).round().astype(int))
    panel.set_xticks(ticks, [f"{v:,.0f}" if abs(v) >= 100 else f"{v:.2g}" for v in values[ticks]])
    panel.set_xlabel(
        textwrap.fill(f"{feature.label} ({feature.unit})" if feature.unit else feature.label, 36)
    )
    panel.axhline(0, color="grey", lw=0.6)
    if panel is not first:
        panel.sharey(first)
        first.autoscale(axis="y")


def _draw_shap_values(explanation: Explanation) -> Figure:
    figure, [axes] = create_panels(1, 1, 4)
    draw_beeswarm(
        axes,
        explanation.shap,
        explanation.rows,
        [f.label for f in explanation.features],
        "SHAP value (log-odds)",
    )
    return figure


def _draw_correlation(explanation: Explanation) -> Figure:
    figure, [axes] = create_panels(1, 1, 4.2)
    top = explanation.correlation.iloc[:15, :15]
    figure.colorbar(axes.imshow(top, cmap="RdBu_r", vmin=-1, vmax=1), shrink=0.7)
    numbers = range(1, len(top) + 1)
    axes.set_yticks(
        range(len(top)), [f"{name}  {n}" for n, name in zip(numbers, top.index, strict=True)]
    )
    axes.set_xticks(range(len(top)), map(str, numbers))
    return figure


def _tabulate_collinearity(explanation: Explanation) -> pd.DataFrame:
    others = explanation.correlation.to_numpy() * (1 - np.eye(len(explanation.correlation)))
    closest = np.abs(others).argmax(axis=1)
    columns = {
        "VIF": explanation.vif,
        "Closest": explanation.correlation.index[closest],
        "Correlation": others[range(len(others)), closest],
    }
    return pd.DataFrame(columns)
