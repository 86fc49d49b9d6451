"""Detecting a factor that was made from the floods, such as their density or their distance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.isotonic import IsotonicRegression

from spate.compute import Array
from spate.learning.metrics import compute_auc

_MAX_AUC = 0.99
_MAX_R2 = 0.9
_BANDWIDTH_COUNT = 12
_MAX_KERNEL_CENTRES = 3000


@dataclass(frozen=True)
class LeakageDetector:
    """Compares a factor with functions of the floods' positions, at cells that are not floods."""

    flood_xy: Array
    other_xy: Array

    def is_leaking(self, flood_values: Array, other_values: Array) -> bool:
        """Whether the factor alone separates the floods, or is a monotonic function of a proxy."""
        y = np.repeat([1, 0], [flood_values.size, other_values.size])
        auc = compute_auc(y, np.r_[flood_values, other_values])
        if max(auc, 1 - auc) >= _MAX_AUC:
            return True
        ranks = rankdata(other_values if auc > 0.5 else -other_values)
        return bool(np.ptp(ranks)) and any(
            IsotonicRegression().fit(proxy, ranks).score(proxy, ranks) >= _MAX_R2
            for proxy in self._proxies
        )

    @cached_property
    def _proxies(self) -> list[Array]:
        """The ranks of the closeness to the nearest flood, and of kernel densities of floods."""
        nearest = KDTree(self.flood_xy).query(self.other_xy)[0]
        centres = self.flood_xy[:: -(-len(self.flood_xy) // _MAX_KERNEL_CENTRES)]
        squares = cdist(self.other_xy, centres, "sqeuclidean").astype(np.float32)
        extent = float(np.hypot(*np.ptp(self.other_xy, axis=0)))
        densities = (
            np.exp(squares * np.float32(-0.5 / bandwidth**2)).sum(axis=1)
            for bandwidth in np.geomspace(extent / 300, extent / 5, _BANDWIDTH_COUNT)
        )
        return [rankdata(proxy) for proxy in (-nearest, *densities)]
