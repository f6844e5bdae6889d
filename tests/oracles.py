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


def _facing(own, other):
    """Each residue's column, the index it faces or None, and the other's residues before it."""
    columns = [pair for pair in zip(own, other, strict=True) if pair != ("-", "-")]
    found, before = [], 0
    for column, (mine, theirs) in enumerate(columns):
        if mine != "-":
            found.append((column, None if theirs == "-" else before, before))
        before += theirs != "-"
    return found, [theirs for _, theirs in columns]


def _context_cost(source, target):
    (ours, _), (theirs, row), letters = (
        _facing(*source),
        _facing(*target),
        source[1].replace("-", ""),
    )
    total = 0
    for (_, faced, before), (column, _, before_there) in zip(ours, theirs, strict=True):
        if faced is None:
            total += abs(before - before_there)
        else:
            walks = [
                row[k:column] if k < column else row[column + 1 : k + 1]
                for k in range(len(row))
                if row[k] == letters[faced]
            ]
            total += min(len(walk) - walk.count("-") for walk in walks)
    return total


def naive_distances(a, b):
    """The five distances, straight from their definitions."""
    (pa, _), (qa, _), (pb, _), (qb, _) = (_facing(*rows) for rows in (a, a[::-1], b, b[::-1]))
    n, m = len(pa), len(qa)
    pairs_a, pairs_b = ({(i, x[1]) for i, x in enumerate(p) if x[1] is not None} for p in (pa, pb))
    both = list(zip(pa + qa, pb + qb, strict=True))
    moves = [x[0] - y[0] for x, y in both]
    return {
        "d_ssp": 1 - len(pairs_a & pairs_b) / len(pairs_a | pairs_b) if pairs_a | pairs_b else 0,
        "d_seq": sum(x[1] != y[1] for x, y in both) / (n + m),
        "d_pos": sum(x[1:] != y[1:] for x, y in both) / (n + m),
        "d_d": sum(abs(u - v) for u in moves[:n] for v in moves[n:]) / (n * m * (n + m)),
        "d_cc": sum(
            _context_cost(x[::way], y[::way]) for x, y in ((a, b), (b, a)) for way in (1, -1)
        )
        / (4 * n * m),
    }


def naive_sp_and_tc(reference, test):
    def columns(rows, counts):
        return [
            {
                (number, len(row[:k].replace("-", "")))
                for number, row in enumerate(rows)
                if counts(row[k])
            }
            for k in range(len(rows[0]))
        ]

    wanted = [each for each in columns(reference, str.isupper) if len(each) > 1]
    found = columns(test, str.isalpha)
    pairs = [{x, y} for column in wanted for x in column for y in column if x < y]
    return {
        name: np.mean([any(each <= column for column in found) for each in sets])
        if sets
        else np.nan
        for name, sets in (("sp", pairs), ("tc", wanted))
    }


def cosines(a, b):
    """Row by row, between two lists of arrays."""
    a, b = np.concatenate(a), np.concatenate(b)
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
