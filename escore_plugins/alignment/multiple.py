"""Progressive multiple alignment.

Close sequences join by their vectors alone. The last few profiles, whose joins are the hard
ones, join by their consistency with each other.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from escore_plugins.alignment import consistency
from escore_plugins.alignment.distance import check_count
from escore_plugins.alignment.guide_tree import guide_distances, tree_weights, upgma
from escore_plugins.alignment.method import Method
from escore_plugins.alignment.profiles import Profile
from escore_plugins.alignment.scoring import Scoring
from escore_plugins.core import affine
from escore_plugins.core.arrays import Floats, Integers
from escore_plugins.core.gaps import Gap, Gaps
from escore_plugins.core.product import dot_products
from escore_plugins.core.scores import MatrixScores, Scores, VectorScores
from escore_plugins.core.threads import parallel_map
from escore_plugins.errors import InputError
from escore_plugins.models import Model
from escore_plugins.progress import Progress
from escore_plugins.residues import Residues

# Means of vectors are shorter than unit ones, and gap scores must shrink to match.
_GAP_SHARE = Gap(0.8, 0.3)
# Support decides where there is any. The vectors, at this weight, keep the rest tidy.
_VECTOR_WEIGHT = 0.02
# Consistency takes time in the square of the columns, and memory in the square of the widest.
_MOST_PROFILES, _MOST_COLUMNS, _WIDEST = 32, 12_000, 4_000
_CONFIDENCE_PAIRS = 400


def _affordable(profiles: Sequence[Profile]) -> bool:
    widths = [len(each) for each in profiles]
    return len(widths) > 2 and sum(widths) <= _MOST_COLUMNS and max(widths) <= _WIDEST


def _joined(first: Profile, second: Profile, gap: Gap, free_ends: bool) -> Profile:
    scores: Scores = VectorScores(first.vectors, second.vectors)
    if first.support is not None and second.support is not None:
        affine.check_traceable(len(first), len(second))
        matrix = dot_products(first.vectors, second.vectors)
        matrix += (first.support @ second.support.T).toarray() / _VECTOR_WEIGHT
        scores = MatrixScores(matrix)
    gaps = Gaps.uniform(Gap(*np.multiply(gap, _GAP_SHARE).tolist()), free_ends)
    if (path := affine.align(scores, gaps).first) is None:
        raise InputError("These gap scores forbid every alignment.")
    return first.joined(second, path)


def progressive(
    scoring: Scoring, vectors: Sequence[Floats], merges: Floats, gap: Gap, free_ends: bool
) -> Integers:
    """Each sequence's residue index in each column, joining along scipy's linkage matrix."""
    weights, method = tree_weights(merges).tolist(), Method(scoring, Gaps.uniform(gap, free_ends))
    profiles = {node: Profile.of(node, weights[node], each) for node, each in enumerate(vectors)}
    supported = False
    with Progress("Aligning", len(merges), "joins") as bar:
        for node, (left, right) in enumerate(merges[:, :2].astype(int).tolist(), len(vectors)):
            if not supported and len(profiles) <= _MOST_PROFILES:
                remaining = list(profiles.values())
                if supported := _affordable(remaining):
                    for key, rows in zip(
                        profiles, consistency.support(method, remaining), strict=True
                    ):
                        profiles[key] = dataclasses.replace(profiles[key], support=rows)
            profiles[node] = _joined(profiles.pop(left), profiles.pop(right), gap, free_ends)
            bar.update()
    (whole,) = profiles.values()
    return whole.columns


def column_confidence(scoring: Scoring, vectors: Sequence[Floats], columns: Integers) -> Floats:
    """For each column, the mean probability that the pairs of residues in it are right.

    Pairs of rows are sampled. A column in which no sampled pair meets has NaN.
    """
    method, random, count = Method.for_mode(scoring), np.random.default_rng(0), len(vectors)
    shuffles = (random.permutation(count) for _ in range(max(1, _CONFIDENCE_PAIRS // count)))
    pairs = {(min(i, j), max(i, j)) for order in shuffles for i, j in enumerate(order) if i != j}

    def of_pair(pair: tuple[int, int]) -> tuple[Integers, Floats]:
        rows, (first, second) = columns[list(pair)], (vectors[i] for i in pair)
        shared = np.flatnonzero((rows >= 0).all(axis=0))
        return shared, method.pair_confidence(first, second, rows[:, shared].T)

    totals, counts = np.zeros((2, columns.shape[1]))
    for shared, values in parallel_map(of_pair, sorted(pairs)):
        totals[shared] += values
        counts[shared] += 1
    return totals / np.where(counts > 0, counts, np.nan)


def with_final_stops(columns: Integers, sequences: Sequence[Residues]) -> Integers:
    """`columns` of the sequences' letters, and one more for their final stops if any has one."""
    stops = [len(each.letters) if len(each) > len(each.letters) else -1 for each in sequences]
    return np.column_stack([columns, stops]) if max(stops) >= 0 else columns


@dataclass(frozen=True)
class MultipleAlignment:
    """Rows in the order of the input, as residue indices with -1 for a gap."""

    columns: Integers
    confidence: Floats | None
    merges: Floats
    #: What the guide tree was built from, if it was not given.
    distances: Floats | None


def align_multiple(
    model: Model,
    scoring: Scoring,
    sequences: Sequence[Residues],
    *,
    confidence: bool = False,
    merges: Floats | None = None,
    gap: Gap | None = None,
    free_ends: bool = True,
) -> MultipleAlignment:
    """Align `sequences`. Equal ones get equal rows."""
    if not sequences:
        raise InputError("There are no sequences to align.")
    check_count(len(sequences))
    if len(sequences) > 1:
        affine.check_traceable(*sorted(map(len, sequences))[-2:])
    vectors = model.read([each.without_stop() for each in sequences], scoring)
    distances = None
    if merges is None:
        merges = upgma(distances := guide_distances(scoring, vectors))
    columns = progressive(scoring, vectors, merges, gap or scoring.gap, free_ends)
    first_row: dict[str, int] = {}
    rows = [first_row.setdefault(each.letters, row) for row, each in enumerate(sequences)]
    columns = columns[rows]
    columns = columns[:, (columns >= 0).any(axis=0)]
    shown, values = with_final_stops(columns, sequences), None
    if confidence:
        values = np.append(column_confidence(scoring, vectors, columns), np.nan)[: shown.shape[1]]
    return MultipleAlignment(shown, values, merges, distances)
