"""Gap scores that are any function of place and length. Only Biopython's own cubic-time
Waterman-Smith-Beyer aligner handles those, so it is given our matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from Bio.Align import PairwiseAligner

from escore_plugins.core.arrays import Floats, Integers
from escore_plugins.errors import InputError

MAX_RESIDUES_WITH_FUNCTIONS = 5_000


def check_function_lengths(rows: int, columns: int) -> None:
    if max(rows, columns) > MAX_RESIDUES_WITH_FUNCTIONS:
        raise InputError(
            f"Gap functions take cubic time, and are limited to {MAX_RESIDUES_WITH_FUNCTIONS:,} "
            "residues; use affine gap scores."
        )


def general_aligner(
    matrix: Floats, settings: Mapping[str, Any]
) -> tuple[PairwiseAligner, Integers, Integers]:
    """A stock aligner that scores by `matrix`, and the two sequences of indices to give it."""
    rows, columns = matrix.shape
    aligner = PairwiseAligner(**settings)
    aligner.substitution_matrix = np.pad(
        matrix.astype(np.float64), ((0, max(0, columns - rows)), (0, max(0, rows - columns)))
    )
    return aligner, np.arange(rows, dtype=np.int32), np.arange(columns, dtype=np.int32)
