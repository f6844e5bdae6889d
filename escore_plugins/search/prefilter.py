"""How alike two sequences' most alike windows are."""

from collections.abc import Sequence

import numpy as np

from escore_plugins.core import product
from escore_plugins.core.arrays import Floats


class WindowIndex:
    """The window vectors of some targets, packed once for many queries."""

    def __init__(self, targets: Sequence[Floats]) -> None:
        self._counts = np.array([len(each) for each in targets])
        self._panels = product.pack(np.concatenate(targets))

    def best(self, queries: Sequence[Floats]) -> tuple[Floats, Floats]:
        """For each query and target, the best cosine of two windows, and the number of pairs."""
        counts = np.array([len(each) for each in queries]), self._counts
        cosines = product.multiply(np.concatenate(queries), self._panels)[:, : self._counts.sum()]
        for axis, count in enumerate(counts):
            cosines = np.maximum.reduceat(cosines, count.cumsum() - count, axis)
        return cosines, np.outer(*counts)
