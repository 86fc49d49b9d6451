"""The columns that models read: one for a quantity, one for each class of a categorical factor."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spate.compute import Array
from spate.terrain.cells import Cells, Factor


@dataclass(frozen=True)
class Feature:
    factor: str
    title: str
    unit: str
    theme: str
    category: str | None = None  # by name, since codes may differ from file to file

    @property
    def name(self) -> str:
        return self.factor if self.category is None else f"{self.factor}={self.category}"

    @property
    def label(self) -> str:
        return self.title if self.category is None else f"{self.title}: {self.category}"


def list_features(factors: Iterable[Factor], training: Cells) -> list[Feature]:
    """A class that no training cell has gets no column."""
    features = []
    for factor in factors:
        categories: list[str | None] = [None]
        if factor.classes is not None:
            categories = [
                factor.classes[int(code)] for code in np.unique(factor.evaluate(training))
            ]
        features += [
            Feature(factor.name, factor.title, factor.unit, factor.theme, c) for c in categories
        ]
    return features


def build_feature_matrix(
    features: Sequence[Feature],
    factors: Mapping[str, Factor],
    cells: Cells,
    columns: Iterable[int] | None = None,
) -> Array:
    """A row for each cell, in column order. Columns that are not asked for stay zero."""
    x = np.zeros((len(features), cells.index.size), np.float32)
    for column in range(len(features)) if columns is None else columns:
        factor, category = factors[features[column].factor], features[column].category
        if category is None:
            x[column] = cells.memoize(factor.evaluate)
        else:
            codes = {name: code for code, name in (factor.classes or {}).items()}
            x[column] = cells.memoize(factor.evaluate) == codes.get(category, np.nan)
    return x.T


def group_columns(features: Sequence[Feature], by: str, columns: Iterable[int]) -> dict[str, Array]:
    """`columns` under each value of the attribute `by`."""
    groups: dict[str, list[int]] = {}
    for column in columns:
        groups.setdefault(getattr(features[column], by), []).append(column)
    return {name: np.array(members) for name, members in groups.items()}
