"""Gotoh's recurrence, written once, a row at a time and eight columns to a vector.

A cell has three states: its residues are paired, or it ends a deletion (a step down), or an
insertion (a step right). Only insertions depend on the same row; they are a prefix scan.
Combining alternatives by maximum gives the best score. Combining them by log-sum gives the
forward algorithm. Sums are float64, so that ties are judged as Biopython judges them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from escore_plugins.core.arrays import Floats, Integers
from escore_plugins.core.jit import inline, kernel
from escore_plugins.core.simd import (
    bits,
    convert,
    exp2,
    lane,
    largest,
    load,
    maximum,
    shift,
    splat,
    store,
    where,
)

LANES = 8

# A cell's trace is five three-way comparisons (0 less, 1 tied, 2 greater), as the digits of
# one byte in base 3. That keeps every tie. These are the digits' place values.
PAIR_VS_DELETION = 1
PAIR_VS_INSERTION = 3
DELETION_VS_INSERTION = 9
DELETION_OPENS = 27
INSERTION_OPENS = 81
#: The trace of a cell whose local score is not positive.
EXHAUSTED = 243

# Rows of the `front` array, which carries the recurrence from one block of rows to the next.
BEST, DOWN, DOWN_OPEN, DOWN_EXTEND, PAIRED = range(5)
# Columns of the `margins` array: the cell left of a row, and its insertion scores.
LEFT_EDGE, RIGHT_OPEN, RIGHT_EXTEND = range(3)

_LANE_NUMBERS = np.arange(LANES, dtype=np.float64)
_LOG2_1P = np.polynomial.Chebyshev.interpolate(lambda x: np.log2(1 + x) / x, 7, (0, 1))
_LOG2_1P_SERIES = tuple(_LOG2_1P.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist())


@inline
def _larger(a: Any, b: Any) -> Any:
    return maximum(a, b)


@inline
def _log2_sum(a: Any, b: Any) -> Any:
    """log2(2**a + 2**b), to 1e-6."""
    high = maximum(a, b)
    ratio = exp2(maximum(where(a > b, b, a) - high, -100.0))
    series = splat(0.0, LANES)
    for coefficient in _LOG2_1P_SERIES:
        series = series * ratio + coefficient
    return high + series * ratio


@inline
def _add_digit(code: Any, a: Any, b: Any, epsilon: float, place: float) -> Any:
    lead = a - b
    code = where(lead >= -epsilon, code + place, code)
    return where(lead > epsilon, code + place, code)


def _build_sweep(summing: bool) -> Callable[..., float]:
    @kernel
    def sweep(
        scores: Floats,
        offset: float,
        scale: float,
        columns: int,
        margins: Floats,
        front: Floats,
        local: bool,
        total: float,
        epsilon: float,
        trace: Integers,
        peaks: Integers,
        row_best: Floats,
        paired_out: Floats,
    ) -> float:
        """Advance `front` over the rows of `(scores + offset) * scale`; return the total so far.

        Rows are padded to whole vectors. `margins` starts at the row above the block. `trace`,
        with `peaks` and `row_best` in local mode, and `paired_out` are filled unless empty.
        """
        nothing = splat(-np.inf, LANES)
        numbers = load(_LANE_NUMBERS, 0, LANES)
        combine = _log2_sum if summing else _larger
        for i in range(len(scores)):
            opening, extension = margins[i + 1, RIGHT_OPEN], margins[i + 1, RIGHT_EXTEND]
            extensions = (numbers + 1.0) * extension
            above_before = splat(margins[i, LEFT_EDGE], LANES)
            right_before = splat(margins[i + 1, LEFT_EDGE] + opening, LANES)
            row_total = nothing
            for j in range(0, columns, LANES):
                above = load(front, (BEST, j), LANES)
                diagonal = shift(above_before, above, 1)
                above_before = above
                if local:
                    diagonal = combine(diagonal, splat(0.0, LANES))
                pair = (
                    diagonal + (convert(load(scores, (i, j), LANES), np.float64) + offset) * scale
                )
                deletion = load(front, (DOWN, j), LANES)

                not_insertion = combine(pair, deletion)
                opens_right = right = not_insertion + opening
                right = combine(right, shift(nothing, right, 1) + extension)
                right = combine(right, shift(nothing, right, 2) + 2 * extension)
                right = combine(right, shift(nothing, right, 4) + 4 * extension)
                right = combine(right, extensions + lane(right_before, LANES - 1))
                insertion = shift(right_before, right, 1)
                right_before = right

                best = combine(not_insertion, insertion)
                opens_down = combine(pair, insertion) + load(front, (DOWN_OPEN, j), LANES)
                extends_down = deletion + load(front, (DOWN_EXTEND, j), LANES)
                store(front, (BEST, j), best)
                store(front, (DOWN, j), combine(opens_down, extends_down))
                if local:
                    pair = where(numbers < columns - j, pair, -np.inf)
                    row_total = combine(row_total, pair)
                    store(front, (PAIRED, j), pair)
                if summing:
                    if len(paired_out):
                        store(paired_out, (i, j), pair)
                elif len(trace):
                    code = _add_digit(
                        splat(0.0, LANES), pair, deletion, epsilon, float(PAIR_VS_DELETION)
                    )
                    code = _add_digit(code, pair, insertion, epsilon, float(PAIR_VS_INSERTION))
                    code = _add_digit(
                        code, deletion, insertion, epsilon, float(DELETION_VS_INSERTION)
                    )
                    code = _add_digit(
                        code, opens_down, extends_down, epsilon, float(DELETION_OPENS)
                    )
                    code = _add_digit(
                        code, opens_right, insertion + extension, epsilon, float(INSERTION_OPENS)
                    )
                    if local:
                        code = where(best > epsilon, code, EXHAUSTED)
                    store(trace, (i, j), code)
            if not local:
                continue
            if summing:
                for k in range(LANES):
                    total = np.logaddexp2(total, lane(row_total, k))
                continue
            highest = largest(row_total)
            total = max(total, highest)
            if len(trace):
                row_best[i] = highest
                if highest >= total - epsilon:
                    for j in range(0, columns, LANES):
                        peaks[i, j // LANES] = bits(
                            load(front, (PAIRED, j), LANES) >= total - epsilon
                        )
        return total if local else float(front[BEST, columns - 1])

    return sweep


sweep_best = _build_sweep(summing=False)
sweep_sum = _build_sweep(summing=True)
