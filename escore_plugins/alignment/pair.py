"""One finished pairwise alignment."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from escore_plugins.alignment.method import Method
from escore_plugins.alignment.rows import codes, to_rows
from escore_plugins.core.arrays import Floats, Integers
from escore_plugins.core.paths import path_columns


@dataclass(frozen=True)
class Pair:
    """An optimal alignment of two sequences. A local one may have no columns."""

    sequences: tuple[str, str]
    score: float
    #: Biopython's coordinates.
    path: Integers
    confidence: Floats | None = None

    @cached_property
    def columns(self) -> Integers:
        return path_columns(self.path)

    @cached_property
    def rows(self) -> list[str]:
        return to_rows(self.sequences, self.columns)

    @cached_property
    def paired(self) -> Integers:
        """The columns that have a residue in both rows."""
        return np.flatnonzero((self.columns >= 0).all(axis=0))

    @cached_property
    def identical(self) -> Integers:
        """The columns that have the same letter in both rows."""
        return np.flatnonzero(np.equal(*(codes(row.upper()) for row in self.rows)))

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The first and last residue of each row, counting from 1; zeros if there are none."""
        return [
            (int(start) + 1, int(end)) if end else (0, 0) for start, end in self.path[:, [0, -1]]
        ]

    @property
    def gap_openings(self) -> int:
        return int(np.count_nonzero((np.diff(self.path) == 0).any(axis=0)))


def align_pair(
    method: Method,
    sequences: tuple[str, str],
    first: Floats,
    second: Floats,
    confidence: bool = False,
) -> Pair:
    """Align two sequences by their vectors."""
    optimal = method.align(first, second)
    path = np.zeros((2, 1), np.intp) if optimal.first is None else optimal.first
    return Pair(
        sequences,
        optimal.score,
        path,
        method.confidence(first, second, path) if confidence else None,
    )
