"""How far one alignment is from another of the same sequences.

An alignment is a (sequences, columns) array of residue indices, with -1 for a gap.
"""

import numpy as np

from escore_plugins.core.arrays import Integers

DISTANCES = ("d_ssp", "d_seq", "d_pos", "d_d", "d_cc")


class _Side:
    """One sequence's residues in a pairwise alignment."""

    def __init__(self, own: Integers, other: Integers) -> None:
        keep = (own >= 0) | (other >= 0)
        own, other = own[keep], other[keep]
        self.column = np.flatnonzero(own >= 0)
        #: The residue that each one faces, or -1.
        self.faces = other[self.column]
        #: How many of the other sequence's residues come before each one.
        self.before: Integers = np.cumsum(other >= 0)[self.column] - (self.faces >= 0)


def _sum_of_differences(u: Integers, v: Integers) -> int:
    """The sum of `abs(u[i] - v[j])` over all i and j."""
    v = np.sort(v)
    sums = np.concatenate([[0], np.cumsum(v)])
    smaller = np.searchsorted(v, u)
    return int(np.sum(u * (2 * smaller - len(v)) + sums[-1] - 2 * sums[smaller]))


def _context_cost(source: _Side, target: _Side, letters: Integers) -> int:
    """The cost for `d_cc` of one sequence's residues; `letters` are the other sequence's."""
    paired = source.faces >= 0
    gap_cost = np.abs(source.before - target.before)[~paired].sum()

    # Sorting by letter, then position, puts the nearest equal letters either side of a search.
    far = 2 * len(letters) + 2
    places = np.sort(letters.astype(np.int64) * 2 * far + np.arange(len(letters)))
    places = np.concatenate([[-far], places, [places[-1] + 3 * far]])
    here = letters[source.faces[paired]].astype(np.int64) * 2 * far + target.before[paired]
    following = np.searchsorted(places, here)
    rightwards = places[following] - here + (target.faces[paired] < 0)
    return int(gap_cost + np.minimum(here - places[following - 1], rightwards).sum())


def pair_distances(a: Integers, b: Integers, first: Integers, second: Integers) -> dict[str, float]:
    """The five distances between two alignments of the letter codes `first` and `second`."""
    n, m = len(first), len(second)
    pa, qa, pb, qb = _Side(a[0], a[1]), _Side(a[1], a[0]), _Side(b[0], b[1]), _Side(b[1], b[0])
    both = np.count_nonzero((pa.faces == pb.faces) & (pa.faces >= 0))
    either = np.count_nonzero(pa.faces >= 0) + np.count_nonzero(pb.faces >= 0) - both
    changed = np.concatenate([pa.faces != pb.faces, qa.faces != qb.faces])
    moved = np.concatenate([pa.before != pb.before, qa.before != qb.before])
    context = sum(
        _context_cost(*job)
        for job in ((pa, pb, second), (pb, pa, second), (qa, qb, first), (qb, qa, first))
    )
    return {
        "d_ssp": float(1 - both / either) if either else 0.0,
        "d_seq": float(changed.mean()),
        "d_pos": float((changed | moved).mean()),
        "d_d": _sum_of_differences(pa.column - pb.column, qa.column - qb.column)
        / (n * m * (n + m)),
        "d_cc": context / (4 * n * m),
    }


def column_scores(reference: Integers, test: Integers) -> dict[str, float]:
    """SP and TC: the shares of the reference's pairs, and of its columns, that `test` has too.

    Residues that should not count are left out of `reference`, as -1. With no pairs, both are NaN.
    """
    rows, columns = np.nonzero(reference >= 0)
    test_columns = np.flatnonzero(test >= 0) % test.shape[1]
    row_starts = np.concatenate([[0], np.cumsum((test >= 0).sum(axis=1))])
    landed = test_columns[row_starts[rows] + reference[rows, columns]]
    groups, sizes = np.unique(columns * test.shape[1] + landed, return_counts=True)
    kept = np.bincount(groups // test.shape[1], sizes * (sizes - 1), reference.shape[1])
    depth = (reference >= 0).sum(axis=0)
    wanted = depth * (depth - 1)
    if not wanted.any():
        return {"sp": np.nan, "tc": np.nan}
    return {
        "sp": float(kept.sum() / wanted.sum()),
        "tc": float((kept == wanted)[wanted > 0].mean()),
    }
