"""The training, validation and test periods of a dataset."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.temperature.dataset import Dataset

MIN_TRAIN_DAYS, MIN_VALIDATION_DAYS, MIN_TEST_DAYS = 365, 30, 10
_FOLD_COUNT = 6


@dataclass(frozen=True)
class Periods:
    train_mask: Array  # the labelled rows before the test period
    validation_masks: list[Array]  # for each network, the part of those used for early stopping
    test_rows: Array  # the rows of the test period that have their drivers

    @property
    def train_day_count(self) -> int:
        return int(self.train_mask.sum())

    @property
    def has_enough_days(self) -> bool:
        return self.train_day_count >= MIN_TRAIN_DAYS and self.test_rows.size >= MIN_TEST_DAYS

    @property
    def has_enough_validation_days(self) -> bool:
        """Whether each network has enough days both inside and outside its validation period."""
        return all(
            MIN_VALIDATION_DAYS <= mask.sum() <= self.train_day_count - MIN_VALIDATION_DAYS
            for mask in self.validation_masks
        )


def split_periods(
    dataset: Dataset,
    test_start: pd.Timestamp,
    validation_start: pd.Timestamp | None,
    network_count: int,
) -> Periods:
    """Without `validation_start`, each network has another fold, so the ensemble sees every day."""
    dates = dataset.days["date"]
    train_mask = dataset.is_labelled & (dates < test_start).to_numpy()
    if validation_start:
        validation_masks = [train_mask & (dates >= validation_start).to_numpy()] * network_count
    else:
        ranks = dates[train_mask].rank(method="min") - 1
        fold_ids = np.full(dates.size, -1)
        fold_ids[train_mask] = ranks * _FOLD_COUNT // ranks.size
        validation_masks = [
            fold_ids == (-1 - index) % _FOLD_COUNT for index in range(network_count)
        ]  # the latest fold first
    test_rows = np.flatnonzero(dataset.has_drivers & (dates >= test_start))
    return Periods(train_mask, validation_masks, test_rows)
