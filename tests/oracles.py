"""Independent, slow and plain versions of what the kernels compute."""

import numpy as np
from Bio.Align import PairwiseAligner


def stock_aligner(matrix, gaps, local=False):
    """Biopython's own aligner over `matrix`, and the two index sequences to give it."""
    rows, columns = matrix.shape
    square = np.zeros((max(rows, columns),) * 2)
    square[:rows, :columns] = matrix
    aligner = PairwiseAligner(mode="local" if local else "global", **gaps.attributes())
    aligner.substitution_matrix = square
    return aligner, np.arange(rows, dtype=np.int32), np.arange(columns, dtype=np.int32)


def every_path(matrix, gaps, local):
    """Each possible alignment's score and aligned pairs, by brute force."""
    rows, columns = matrix.shape

    def gap(kind, position, last):
        place = "left" if position == 0 else "right" if position == last else "internal"
        return getattr(gaps, f"{'internal' if local else place}_{kind}")

    def extend(i, j, previous, score, pairs):
        if previous == "pair" if local else (i, j) == (rows, columns):
            yield score, pairs
        if i < rows and j < columns:
            yield from extend(i + 1, j + 1, "pair", score + matrix[i, j], [*pairs, (i, j)])
        if local and not pairs:
            return
        if i < rows:
            step = gap("deletion", j, columns)[previous == "deletion"]
            yield from extend(i + 1, j, "deletion", score + step, pairs)
        if j < columns:
            step = gap("insertion", i, rows)[previous == "insertion"]
            yield from extend(i, j + 1, "insertion", score + step, pairs)

    if local:
        yield 0.0, []
    for i, j in np.ndindex(rows, columns) if local else [(0, 0)]:
        yield from extend(i, j, None, 0.0, [])
