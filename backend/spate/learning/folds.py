"""Cross-validation splits. A split is a pair of index arrays: training, then test."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from sklearn.model_selection import StratifiedKFold, train_test_split

from spate.compute import Array

type Split = tuple[Array, Array]
_BLOCKS_ACROSS = 6
_BUFFER_FRACTION = 1 / 6  # of a block's side


@dataclass(frozen=True)
class SpatialFolds:
    block_size: float
    block_ids: Array  # of each sample
    splits: list[Split]


def make_random_split(y: Array, seed: int) -> Split:
    """70% and 30% of each class."""
    train, test = train_test_split(np.arange(y.size), test_size=0.3, stratify=y, random_state=seed)
    return np.sort(train), np.sort(test)


def make_random_folds(y: Array, fold_count: int, seed: int) -> list[Split]:
    fold_count = int(np.clip(np.bincount(y).min(), 2, fold_count))
    return list(StratifiedKFold(fold_count, shuffle=True, random_state=seed).split(y, y))


def make_spatial_folds(
    xy: Array,
    y: Array,
    fold_count: int,
    seed: int,
    block_size: float | None = None,
    is_training: Array | None = None,
) -> SpatialFolds:
    """Assign square blocks to folds, and exclude a buffer around each fold from its training set.

    The buffer stops a cluster that straddles a block's edge from being on both sides. By default
    the samples span about six blocks, or more if a class would otherwise lie in too few. Only the
    samples of `is_training` enter a training set.
    """
    if block_size is None:
        extent = np.ptp(xy, axis=0)
        block_size = float(max(np.sqrt(extent.prod()), extent.max() / 3)) / _BLOCKS_ACROSS * 1.001
        for _ in range(30):
            if (
                min(np.unique(_assign_blocks(xy, block_size)[y == k]).size for k in (0, 1))
                >= fold_count
            ):
                break
            block_size /= 1.5
    block = _assign_blocks(xy, block_size)
    fold = _assign_folds(block, y, fold_count, seed)
    splits = []
    for test_mask in (fold == k for k in np.unique(fold)):
        outside_buffer = KDTree(xy[test_mask]).query(xy)[0] > block_size * _BUFFER_FRACTION
        train = ~test_mask if is_training is None else ~test_mask & is_training
        if _has_both_classes(y[train & outside_buffer]):
            train &= outside_buffer
        if _has_both_classes(y[train]):
            splits.append((np.flatnonzero(train), np.flatnonzero(test_mask)))
    return SpatialFolds(block_size, block, splits)


def _has_both_classes(y: Array) -> bool:
    return bool(np.bincount(y, minlength=2).min() >= 2)


def _assign_blocks(xy: Array, block_size: float) -> Array:
    return np.unique((xy - xy.min(axis=0)) // block_size, axis=0, return_inverse=True)[1]


def _assign_folds(block: Array, y: Array, fold_count: int, seed: int) -> Array:
    """The fold of each sample. In random order, blocks go to the fold with least of their class."""
    shares = np.stack([np.bincount(block, y == k) / np.sum(y == k) for k in (0, 1)], axis=1)
    fold_shares, fold = np.zeros((fold_count, 2)), np.empty(len(shares), int)
    for number in np.random.default_rng(seed).permutation(len(shares)):
        fold[number] = np.argmin(fold_shares @ shares[number] + 1e-9 * fold_shares.sum(axis=1))
        fold_shares[fold[number]] += shares[number]
    return fold[block]


def make_time_folds(row_count: int, fold_count: int, gap: int) -> list[Split]:
    """Periods of a series. The `gap` rows on either side of each are excluded from training."""
    index = np.arange(row_count)
    return [
        (index[(index < test[0] - gap) | (index > test[-1] + gap)], test)
        for test in np.array_split(index, fold_count)
    ]
