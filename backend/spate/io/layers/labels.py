"""What an inventory's columns say of each record: flood or dry, and when."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.errors import Warn, cite_flag
from spate.io.tables.columns import find_column, list_attribute_columns
from spate.io.tables.dates import parse_date_candidates
from spate.settings.source import Source

_LABELS = dict.fromkeys(["1", "1.0", "1,0", "true", "t", "yes", "y"], 1.0)
_LABELS |= dict.fromkeys(["0", "0.0", "0,0", "false", "f", "no", "n"], 0.0)
_BLANK = ["", "na", "n/a", "nan", "null"]
_LABEL_NAME = re.compile(r"(?i)labels?|(is_?)?flood(ed)?|presence|class|target")
_FLOOD_WORD = re.compile(r"(?i)flood|inund|label|wet|hochwasser|crue")
_DRY = r"(no[nt]?|un)[-_ ]?(flood|inundat)\w*|absen(ce|t)|dry"
_EVENT_NAME = re.compile(r"(?i)(\w+[_ ])?(date|year|event)")


@dataclass(frozen=True)
class Events:
    column: str
    dated: bool  # whether the order is that of time, and not only of names
    ranks: Array  # each record's rank, or NaN


def read_labels(
    source: Source,
    frame: pd.DataFrame,
    field: str | None,
    presence_only: bool,
    warn: Warn,
) -> Array | None:
    """1 for a flood, 0 for a dry place and NaN for a blank; None if there are no labels."""
    field = field or (None if presence_only else _detect_label_column(source, frame, warn))
    if field is None:
        return None
    text = _normalize_text(frame[find_column(source, frame, field)])
    if others := sorted(set(text.dropna()) - set(_LABELS)):
        raise source.make_error(
            f"the column '{field}' holds {', '.join(others[:10])}.",
            "Labels must be 1 and 0, true and false, or yes and no.",
        )
    return text.map(_LABELS).to_numpy(float)


def read_events(source: Source, frame: pd.DataFrame, field: str | None) -> Events | None:
    field = field or next(filter(_EVENT_NAME.fullmatch, list_attribute_columns(frame)), None)
    if field is None:
        return None
    text = _normalize_text(frame[find_column(source, frame, field)])
    numbers = pd.to_numeric(text, errors="coerce")
    if numbers.count() == text.count():
        return Events(
            field, bool(numbers.dropna().between(1500, 2200).all()), _rank_values(numbers)
        )
    parsings = parse_date_candidates(text)
    # Dates that could be either way round still tell events apart, so nothing is guessed.
    dated = len(parsings) == 1 and parsings[0].count() == text.count()
    return Events(field, dated, _rank_values(parsings[0] if dated else text))


def _rank_values(values: pd.Series) -> Array:
    codes = pd.factorize(values, sort=True)[0]
    return np.where(codes < 0, np.nan, codes)


def _normalize_text(column: pd.Series) -> pd.Series:
    text = column.astype(str).str.strip().str.lower()
    return text.where(column.notna() & ~text.isin(_BLANK))


def _detect_label_column(source: Source, frame: pd.DataFrame, warn: Warn) -> str | None:
    """Look for labels that were not named, since dry places taken as floods would ruin the map."""
    candidates = []
    for column in list_attribute_columns(frame):
        text = _normalize_text(frame[column]).dropna()
        labels = text.map(_LABELS)
        if labels.notna().mean() > 0.8 and (labels == 0).any():
            if _LABEL_NAME.fullmatch(column):
                warn(source.make_warning(f"the column '{column}' is used as the flood label."))
                return column
            if 0.2 <= labels.mean() <= 0.8 or _FLOOD_WORD.search(column):
                candidates.append(column)
        elif text.str.fullmatch(_DRY).any() or (
            text.nunique() == 2 and _LABEL_NAME.fullmatch(column)
        ):
            raise source.make_error(
                f"the column '{column}' may tell floods from dry places, but holds "
                f"{', '.join(sorted(set(text))[:10])}.",
                t"If it does, recode it as 1 and 0; if every record is a flood, give "
                t"{cite_flag('presence_only')}.",
            )
    if candidates:
        raise source.make_error(
            f"the column '{candidates[0]}' may tell floods from dry places.",
            t"If so, set {cite_flag('label_field')} to {candidates[0]}; if every record is a "
            t"flood, give {cite_flag('presence_only')}.",
        )
    return None
