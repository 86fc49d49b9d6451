"""Sums of decision trees, scored 512 rows at a time.

Each row of a block is one bit. For every feature the rows are ranked among the trees' thresholds,
which turns any split into a precomputed mask. A tree then costs two bitwise operations for each
split, whichever way the rows go, and one masked addition for each distinct leaf value.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spate.compute import Array, kernel
from spate.learning.masks import (
    BITS,
    WORDS,
    add_where,
    and_masks,
    load_mask,
    or_masks,
    store_mask,
    xor_masks,
)
from spate.learning.trees import TreeEnsemble, concatenate_fields


class TreeScorer:
    """Scores several ensembles in one pass, so that they share the ranking."""

    def __init__(self, ensembles: Sequence[TreeEnsemble]) -> None:
        outputs = np.repeat(np.arange(len(ensembles)), [trees.sizes.size for trees in ensembles])
        self._program, self._unit = _compile_program(concatenate_fields(ensembles), outputs)

    def compute_sums(self, x: Array) -> Array:
        """For each ensemble, the sum over its trees for each row. Fortran order is fastest."""
        return _run_program(np.ascontiguousarray(x.T, np.float32), self._program) * self._unit


class _Program(NamedTuple):
    thresholds: Array
    feature_starts: Array
    split_starts: Array
    split_slots: Array
    split_tests: Array
    group_starts: Array
    group_amounts: Array
    leaf_starts: Array
    leaf_slots: Array
    outputs: Array
    slot_count: int


def _compile_program(trees: TreeEnsemble, outputs: Array) -> tuple[_Program, float]:
    tree = np.repeat(np.arange(trees.sizes.size), trees.sizes)
    roots = trees.roots
    splits, leaves = np.flatnonzero(trees.left >= 0), np.flatnonzero(trees.left < 0)

    # A tree's split number k writes the masks of its children to slots 2k + 1 and 2k + 2.
    split_starts = _compute_offsets(tree[splits], trees.sizes.size)
    split_index = np.arange(splits.size) - split_starts[tree[splits]]
    slot = np.zeros(tree.size, np.uint32)
    slot[roots[tree[splits]] + trees.left[splits]] = 2 * split_index + 1
    slot[roots[tree[splits]] + trees.right[splits]] = 2 * split_index + 2

    # Complex numbers sort as pairs: by feature, then by threshold.
    pairs = trees.feature[splits] + 1j * _round_down(trees.threshold[splits]).astype(float)
    tests, test = np.unique(pairs, return_inverse=True)

    # Integers add exactly, in any order. The unit is as fine as 32 bits allow.
    max_values = np.maximum.reduceat(np.abs(trees.value) * (trees.left < 0), roots)
    max_sum = np.bincount(outputs, max_values).max()
    unit = (max_sum or 1.0) / 2e9
    amounts = np.rint(trees.value[leaves] / unit)
    leaves, amounts = leaves[amounts != 0], amounts[amounts != 0]
    groups, group = np.unique(tree[leaves] + 1j * amounts, return_inverse=True)

    return _Program(
        thresholds=tests.imag.astype(np.float32),
        feature_starts=_compute_offsets(tests.real, int(tests.real.max(initial=-1)) + 1),
        split_starts=split_starts,
        split_slots=slot[splits],
        split_tests=test.astype(np.uint32),
        group_starts=_compute_offsets(groups.real, trees.sizes.size),
        group_amounts=groups.imag.astype(np.int32),
        leaf_starts=_compute_offsets(group, groups.size),
        leaf_slots=slot[leaves[np.argsort(group, kind="stable")]],
        outputs=outputs,
        slot_count=int(trees.sizes.max()),
    ), unit


def _compute_offsets(group_ids: Array, count: int) -> Array:
    """The start of each of `count` groups in sorted order, and the end of the last."""
    return np.r_[0, np.cumsum(np.bincount(group_ids.astype(int), minlength=count))]


def _round_down(thresholds: Array) -> Array:
    """Narrow to float32 without changing the outcome of `x <= threshold` for any float32 x."""
    narrowed = thresholds.astype(np.float32)
    return np.where(narrowed > thresholds, np.nextafter(narrowed, np.float32(-np.inf)), narrowed)


@kernel
def _allocate_masks(row_count: int) -> Array:
    """A table whose rows each fill one cache line."""
    words = np.zeros((row_count + 1) * WORDS, np.uint64)
    offset = -np.int64(words.ctypes.data // 8) % WORDS
    return words[offset : offset + row_count * WORDS].reshape(row_count, WORDS)


@kernel
def _run_program(columns: Array, program: _Program) -> Array:
    feature_count, count = program.feature_starts.size - 1, columns.shape[1]
    table, slots = (
        _allocate_masks(feature_count * (BITS + 2)),
        _allocate_masks(program.slot_count + 1),
    )
    row_of_test = np.empty(program.thresholds.size + 1, np.uint32)
    ranks = np.empty(BITS, np.uint32)
    totals = np.zeros((program.outputs[-1] + 1, count + BITS), np.int32)
    slots[0] = ~np.uint64(0)
    empty_mask = load_mask(slots, program.slot_count)
    for start in range(0, count, BITS):
        row = 0
        for feature in range(feature_count):
            first, end = program.feature_starts[feature], program.feature_starts[feature + 1]
            if end > first:
                values = columns[feature, start : start + BITS]
                _rank_values(values, program.thresholds[first:end], ranks)
                row = _tabulate_masks(
                    ranks[: values.size], row_of_test[first : end + 1], table, row
                )
        for tree in range(program.split_starts.size - 1):
            first, end = program.split_starts[tree], program.split_starts[tree + 1]
            parent_slots, tests = program.split_slots[first:end], program.split_tests[first:end]
            for k in range(end - first):
                parent = load_mask(slots, parent_slots[k])
                left = and_masks(parent, load_mask(table, row_of_test[tests[k]]))
                store_mask(slots, 2 * k + 1, left)
                store_mask(slots, 2 * k + 2, xor_masks(parent, left))
            block = totals[program.outputs[tree]][start : start + BITS]
            for group in range(program.group_starts[tree], program.group_starts[tree + 1]):
                reached = empty_mask
                for leaf in range(program.leaf_starts[group], program.leaf_starts[group + 1]):
                    reached = or_masks(
                        reached, load_mask(slots, program.leaf_slots[np.uint64(leaf)])
                    )
                add_where(block, reached, program.group_amounts[group])
    return totals[:, :count]


@kernel
def _rank_values(values: Array, thresholds: Array, ranks: Array) -> None:
    """Count the thresholds below each value. All the searches advance together, with no branch."""
    ranks[:] = 0
    span = thresholds.size
    while span:
        step = np.uint32(max(span // 2, 1))
        shifted = thresholds[step - 1 :]
        for i in range(values.size):
            ranks[i] += step * np.uint32(shifted[ranks[i]] < values[i])
        span -= int(step)


@kernel
def _tabulate_masks(ranks: Array, row_of_test: Array, table: Array, first: int) -> int:
    """Write, from row `first`, the mask of the values that pass each test; return the next row.

    Tests with no value between them share a row, which keeps the table in the CPU cache
    however large the forest is.
    """
    row_of_test[:] = 0
    for rank in ranks:
        row_of_test[rank] = 1
    last = first
    for test in range(row_of_test.size):
        last += row_of_test[test]
        row_of_test[test] = last
    table[first : last + 1] = 0
    for i, rank in enumerate(ranks):
        table[row_of_test[rank], i >> 6] |= np.uint64(1) << np.uint64(i & 63)
    passed = load_mask(table, first)
    for row in range(first + 1, last + 1):
        passed = or_masks(passed, load_mask(table, row))
        store_mask(table, row, passed)
    return last + 1
