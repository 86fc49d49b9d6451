"""The figures and tables of the Songhua River paper, for the user's data."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from spate.compute import Array
from spate.learning.metrics import compute_auc, compute_roc_curve
from spate.report import colours
from spate.report.drawing import MapPreviews, create_panels, draw_bars, format_roc_axes
from spate.report.page import Block, Picture, Section, Table
from spate.susceptibility.classes import CLASS_NAMES
from spate.susceptibility.features import Feature
from spate.susceptibility.published import TITLES, Candidate, select_best_candidate
from spate.susceptibility.sampling import Samples

_MEASURES = {"logistic": "|standardised coefficient|", "forest": "Impurity importance"}
_PERFORMANCE = [
    "Accuracy, all features",
    "AUC, all features",
    "Accuracy, selected",
    "AUC, selected",
]
_MAX_BARS = 35


def build_published_sections(
    candidates: list[Candidate],
    features: list[Feature],
    test: Samples,
    class_tables: Mapping[tuple[str, str], pd.DataFrame],
    agreement: Array,
    previews: MapPreviews,
) -> list[Section]:
    feature_counts = " and ".join(
        f"the {TITLES[c.name].lower()} kept {c.chosen_trial.columns.size}" for c in candidates
    )
    selection: list[Block] = [
        f"Of {len(features)} features, {feature_counts}. Each took the fewest features whose "
        "accuracy over the folds of the training part was within half a standard error of its "
        "best.",
        Picture(
            "Accuracy against the threshold on importance. Along the top: the features that "
            "remain.",
            lambda: _draw_threshold_curves(candidates),
        ),
        Picture(
            "The selected features and their importance.",
            lambda: _draw_importances(candidates, features),
        ),
    ]
    comparison: list[Block] = [
        f"The {TITLES[select_best_candidate(candidates).name].lower()} has the higher mean AUC "
        "over the folds, so it makes susceptibility.tif. The test part, a random 30% of the "
        "samples, had no part in any choice.",
        Picture(
            "ROC curves over the folds of the training part, and on the test part.",
            lambda: _draw_roc_curves(candidates, test),
        ),
        *(
            Table(
                TITLES[c.name],
                c.tabulate_performance(test.x, test.y).set_axis(_PERFORMANCE, axis=1),
                ".4f",
            )
            for c in candidates
        ),
    ]
    by_class = {
        column: pd.DataFrame(
            {
                f"{TITLES[model]}, {scheme}": table[column]
                for (model, scheme), table in class_tables.items()
            }
        )
        for column in ("floods", "area_share")
    }
    maps: list[Block] = [
        Picture("The map of each model.", lambda: _draw_maps(previews)),
        Table(
            "Flood samples in each class, with quantile and with natural breaks",
            by_class["floods"],
            ",d",
        ),
        Table("Share of the area in each class", by_class["area_share"], ".1%"),
        f"The two maps give the same class to {np.trace(agreement):.1%} of the area.",
        Picture(
            "Agreement of the two maps. The darker the colour, the more classes apart they are.",
            lambda: _draw_agreement(agreement, previews),
        ),
    ]
    return [
        Section("Feature selection", selection),
        Section("The two models", comparison),
        Section("The two maps", maps),
    ]


def _draw_threshold_curves(candidates: list[Candidate]) -> Figure:
    figure, axes = create_panels(2, 2, 3.2)
    for panel, candidate in zip(axes, candidates, strict=True):
        curve, steps = candidate.curve, range(len(candidate.curve))
        accuracies = np.array([trial.accuracies for trial in curve])
        errors = accuracies.std(axis=1, ddof=1) / np.sqrt(accuracies.shape[1])
        panel.errorbar(steps, accuracies.mean(axis=1), errors, fmt="o-", ms=3, elinewidth=0.7)
        panel.set_xticks(steps, [f"{trial.threshold:.2g}" for trial in curve], rotation=60)
        for step, trial in enumerate(curve):
            panel.text(
                step,
                0.95,
                str(trial.columns.size),
                ha="center",
                transform=panel.get_xaxis_transform(),
            )
            if trial is candidate.chosen_trial:
                panel.axvspan(step - 0.4, step + 0.4, color="C1", alpha=0.2, lw=0, label="Chosen")
        panel.set(
            title=TITLES[candidate.name],
            xlabel=f"Threshold: {_MEASURES[candidate.name].lower()}",
            ylabel="Mean accuracy",
        )
        panel.margins(y=0.15)
        panel.legend(loc="lower left")
    return figure


def _draw_importances(candidates: list[Candidate], features: list[Feature]) -> Figure:
    bar_count = min(max(c.chosen_trial.columns.size for c in candidates), _MAX_BARS)
    figure, axes = create_panels(2, 2, 1 + 0.2 * bar_count)
    for panel, candidate in zip(axes, candidates, strict=True):
        importance = candidate.selected_fit.importance
        columns = sorted(candidate.chosen_trial.columns, key=lambda column: -importance[column])[
            :bar_count
        ]
        draw_bars(
            panel,
            [features[column].label for column in columns],
            importance[columns],
            _MEASURES[candidate.name],
        )
        panel.set(title=TITLES[candidate.name], ylim=(bar_count - 0.4, -0.6))
    return figure


def _draw_roc_curves(candidates: list[Candidate], test: Samples) -> Figure:
    figure, axes = create_panels(4, 2, 3.3)
    steps = np.linspace(0, 1, 201)
    for fold_panel, test_panel, candidate in zip(axes[:2], axes[2:], candidates, strict=True):
        variants = (
            ("Selected", candidate.chosen_trial, candidate.selected_fit),
            ("All features", candidate.curve[0], candidate.full_fit),
        )
        for (name, trial, fit), colour in zip(variants, ("C0", "C1"), strict=True):
            curves = list(map(compute_roc_curve, candidate.fold_labels, trial.scores, strict=True))
            for curve in curves:
                fold_panel.plot(*curve, color=colour, lw=0.5, alpha=0.25)
            mean = np.mean(list(map(compute_auc, candidate.fold_labels, trial.scores, strict=True)))
            fold_panel.plot(
                steps,
                np.mean([np.interp(steps, *curve) for curve in curves], axis=0),
                color=colour,
                label=f"{name}: mean AUC {mean:.3f}",
            )
            scores = fit.model.predict(test.x)
            test_panel.plot(
                *compute_roc_curve(test.y, scores),
                color=colour,
                label=f"{name}: AUC {compute_auc(test.y, scores):.3f}",
            )
        for panel, part in ((fold_panel, "folds"), (test_panel, "test part")):
            format_roc_axes(panel)
            panel.set_title(f"{TITLES[candidate.name]}, {part}")
    return figure


def _draw_maps(previews: MapPreviews) -> Figure:
    figure, axes = previews.create_panels(2)
    for panel, (name, title) in zip(axes, TITLES.items(), strict=True):
        previews.draw_map(
            panel, f"classes_{name}", colours.CLASSES, title, with_legend=panel is axes[0]
        )
    return figure


def _draw_agreement(agreement: Array, previews: MapPreviews) -> Figure:
    figure, (left, right) = previews.create_panels(2)
    figure.set_figheight(max(figure.get_figheight(), 3.6))
    left.set_position((0.11, 0.15, 0.36, 0.75))
    left.imshow(
        [[to_rgb(colours.AGREEMENT[10 * a + b][1]) for b in range(1, 6)] for a in range(1, 6)]
    )
    for (row, column), share in np.ndenumerate(agreement):
        left.text(
            column,
            row,
            f"{share:.1%}",
            ha="center",
            va="center",
            color="white" if abs(row - column) > 2 else "black",
        )
    left.set_xticks(range(5), CLASS_NAMES)
    left.set_yticks(range(5), CLASS_NAMES)
    left.set(xlabel=TITLES["forest"], ylabel=TITLES["logistic"], title="Share of the area")
    previews.draw_map(right, "agreement", colours.AGREEMENT, with_legend=False)
    return figure
