"""The order in which a multiple alignment joins its sequences."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from escore_plugins.alignment.distance import from_scores
from escore_plugins.alignment.many import score_table
from escore_plugins.alignment.method import Method
from escore_plugins.alignment.scoring import Scoring, unit_rows
from escore_plugins.core.arrays import Floats
from escore_plugins.core.product import dot_products

_LANDMARKS = 64
_MOST_ALIGNED_IN_FULL = 2 * _LANDMARKS


def guide_distances(scoring: Scoring, vectors: Sequence[Floats]) -> Floats:
    """E-score distances between a few sequences, and an estimate in linear alignments for many.

    The estimate is the angle between two sequences' similarities to a spread of landmarks.
    """
    method, lengths = Method.for_mode(scoring), np.array([len(each) for each in vectors])
    if len(vectors) <= _MOST_ALIGNED_IN_FULL:
        return from_scores(score_table(method, vectors), lengths)
    landmarks = _spread(vectors)
    scores = score_table(method, [vectors[i] for i in landmarks], vectors).T
    places = scores / np.minimum.outer(lengths, lengths[landmarks])
    places = unit_rows(places - places.mean(axis=1, keepdims=True))
    distances = np.clip((1 - dot_products(places, places)) / 2, 0, 1)
    np.fill_diagonal(distances, 0)
    return distances


def _spread(vectors: Sequence[Floats]) -> list[int]:
    """Sequences whose mean vectors are far apart, by k-means++ with a fixed seed."""
    random = np.random.default_rng(0)
    means = unit_rows(np.array([each.mean(axis=0) for each in vectors]))
    chosen, nearest = [], np.full(len(means), 4.0)
    for _ in range(_LANDMARKS):
        chosen.append(int(random.choice(len(means), p=nearest / nearest.sum())))
        nearest = np.minimum(nearest, np.square(means - means[chosen[-1]]).sum(axis=1) + 1e-9)
    return chosen


def upgma(distances: Floats) -> Floats:
    """scipy's linkage matrix: each row holds two nodes, their distance and their size."""
    if len(distances) < 2:
        return np.zeros((0, 4))
    merges: Floats = linkage(squareform(distances, checks=False), "average")
    return merges


def tree_weights(merges: Floats) -> Floats:
    """Each sequence's share of the branches above it, so that near copies count as one."""
    count = len(merges) + 1
    heights, sizes = np.r_[np.zeros(count), merges[:, 2]], np.r_[np.ones(count), merges[:, 3]]
    weights = np.zeros(2 * count - 1)
    for node in range(2 * count - 2, count - 1, -1):
        for child in merges[node - count, :2].astype(int):
            weights[child] = (
                weights[node] + max(heights[node] - heights[child], 1e-4) / sizes[child]
            )
    return weights[:count] if count > 1 else np.ones(1)
