"""Our paths, as Biopython's lazy alignments."""

import sys
from collections.abc import Callable
from typing import Any

from Bio.Align import Alignment, PairwiseAlignments

from escore_plugins.core.arrays import Integers
from escore_plugins.core.paths import OptimalPaths


class PathIterator:
    """`OptimalPaths` with the methods that `PairwiseAlignments` calls."""

    def __init__(self, paths: OptimalPaths) -> None:
        self._paths = paths
        self.reset()

    def reset(self) -> None:
        self._remaining = iter(self._paths)

    def __next__(self) -> Integers:
        return next(self._remaining)

    def __len__(self) -> int:
        if self._paths.count > sys.maxsize:
            raise OverflowError(f"number of optimal alignments is larger than {sys.maxsize}")
        return self._paths.count


class EScoreAlignments(PairwiseAlignments):
    """The optimal alignments, each of which `annotate` has seen."""

    def __init__(
        self,
        first: Any,
        second: Any,
        score: float,
        paths: Any,
        annotate: Callable[[Alignment], None],
    ) -> None:
        super().__init__(first, second, score, paths)
        self._annotate = annotate

    def __next__(self) -> Alignment:
        alignment: Alignment = super().__next__()
        self._annotate(alignment)
        return alignment
