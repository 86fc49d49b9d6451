"""Decision trees as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from spate.compute import Array


@dataclass(frozen=True)
class TreeEnsemble:
    """The nodes of all trees, each after its parent. Children are numbered within their tree."""

    sizes: Array  # the number of nodes in each tree
    left: Array  # -1 at a leaf
    right: Array
    feature: Array  # -1 at a leaf
    threshold: Array  # a row goes left when its value is at most this
    value: Array  # what a leaf adds to the sum
    weight: Array  # the training weight that reached the node

    @property
    def roots(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    def is_valid(self) -> bool:
        """Whether every node except the roots is the child of exactly one earlier node."""
        indices = self.left, self.right, self.feature
        values = self.threshold, self.value, self.weight
        shapes = {array.shape for array in (*indices, *values)}
        if shapes != {(self.sizes.sum(),)} or (self.sizes < 1).any():
            return False
        splits, root = np.flatnonzero(self.left >= 0), np.repeat(self.roots, self.sizes)
        children = np.array([self.left[splits], self.right[splits]]) + root[splits]
        return bool(
            all(array.dtype.kind == "i" for array in indices)
            and np.isfinite(values).all()
            and np.array_equal(np.sort(np.r_[self.roots, children.ravel()]), np.arange(root.size))
            and ((children > splits) & (root[children] == root[splits])).all()
            and np.array_equal(self.feature.clip(max=0), -1 * (self.left < 0))
        )


def concatenate_fields[T: Any](parts: Sequence[T]) -> T:
    """Concatenate dataclasses of arrays, field by field."""
    arrays = (
        np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(parts[0])
    )
    return type(parts[0])(*arrays)
