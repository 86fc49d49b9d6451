"""Lookup of a table's columns, and of its rows by name."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from spate.settings.source import Source


def list_attribute_columns(frame: pd.DataFrame) -> list[str]:
    return [column for column in frame.columns if frame[column].dtype != "geometry"]


def find_column(source: Source, frame: pd.DataFrame, name: str, setting: str | None = None) -> str:
    """The column called `name`, ignoring case unless there is an exact match.

    `setting` is the one that supplied `name`, if that is not the setting of `source`.
    """
    columns = list_attribute_columns(frame)
    for column in sorted(columns, key=lambda column: column != name):
        if column.casefold() == name.casefold():
            return column
    raise replace(source, setting=setting or source.setting).make_error(
        f"it has no column '{name}'.", f"Use one of: {', '.join(columns)}."
    )


def select_named_rows(source: Source, frame: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """The rows with these `names`, indexed by the column that contains most of them."""
    columns = (
        [find_column(source, frame, source.field)]
        if source.field
        else list_attribute_columns(frame)
    )
    candidates = [
        frame[column].astype(str).str.strip().str.removesuffix(".0") for column in columns
    ]
    keys = max(candidates, key=lambda candidate: candidate.isin(names).sum(), default=None)
    if keys is None or not keys.isin(names).any():
        raise source.make_error(
            f"none of its columns holds the names of the series, such as {next(iter(names))}.",
            "Add a column that does.",
        )
    frame = frame.drop(columns=keys.name).set_index(keys.to_numpy())[keys.isin(names).to_numpy()]
    if frame.index.has_duplicates:
        duplicate = frame.index[frame.index.duplicated()][0]
        raise source.make_error(f"{duplicate} is in it twice.", "Keep one row.")
    return frame


def get_feature_names(source: Source, frame: pd.DataFrame, prefix: str) -> pd.Series:
    """From `source.field`, or else a column of unique names, or else `prefix` and a number."""
    candidates = [
        column
        for column in list_attribute_columns(frame)
        if frame[column].is_unique
        and (pd.api.types.is_string_dtype(frame[column]) or column.lower() == "id")
    ]
    field = (
        find_column(source, frame, source.field)
        if source.field
        else min(candidates, key=lambda column: "name" not in column.lower(), default=None)
    )
    numbered = prefix + (frame.index.to_series() + 1).astype(str)
    return frame[field].astype(str).where(frame[field].notna(), numbered) if field else numbered
