"""Maps that go with the susceptibility map: trust, main driver and change."""

from matplotlib.figure import Figure

from spate.report import colours
from spate.report.drawing import MapPreviews
from spate.report.page import Picture, Section
from spate.susceptibility.explanation import SHAP_ROW_COUNT


def build_reliability_section(previews: MapPreviews) -> Section:
    def draw_figure() -> Figure:
        figure, (left, right) = previews.create_panels(2)
        previews.draw_map(left, "applicability", colours.APPLICABILITY, "Area of applicability")
        previews.draw_map(right, "uncertainty", colours.UNCERTAINTY, "Uncertainty of the score")
        return figure

    text = (
        "Outside the area of applicability the ground is far from the records or unlike every "
        "sample, so the tests say nothing of it. Uncertainty is how far the fitted model's "
        "score moves when it is made "
        "again without one group of blocks: the darker a place, the more its score hangs on a "
        "few records."
    )
    caption = (
        "applicability.tif, and uncertainty.tif (the standard deviation over the refitted models)."
    )
    return Section("Where not to trust it", [text, Picture(caption, draw_figure)])


def build_driver_section(previews: MapPreviews, themes: list[str], agreement: float) -> Section:
    def draw_figure() -> Figure:
        figure, [axes] = previews.create_panels(1, legend_rows=-(-len(themes) // 2))
        previews.draw_map(
            axes, "driver", colours.make_categorical_legend(dict(enumerate(themes, start=1)))
        )
        return figure

    text = (
        "The theme that moves each cell's score most, up or down. It is found by a fast method, "
        f"which named the same theme as exact SHAP values in {agreement:.0%} of {SHAP_ROW_COUNT} "
        "random cells."
    )
    return Section("The main driver in each cell", [text, Picture("driver.tif", draw_figure)])


def build_change_section(previews: MapPreviews) -> Section:
    def draw_figure() -> Figure:
        figure, (left, right) = previews.create_panels(2, legend_rows=2)
        previews.draw_map(left, "change", colours.CHANGE, "Change in score")
        previews.draw_map(right, "class_change", colours.CLASS_CHANGE, "Change in class")
        return figure

    text = (
        "The model learnt what goes with floods, not what causes them, so read a change as a "
        "pointer and not as a forecast."
    )
    caption = (
        "This map less the original (change.tif and class_change.tif). Both are cut at the same "
        "breaks."
    )
    return Section("What changed", [text, Picture(caption, draw_figure)])
