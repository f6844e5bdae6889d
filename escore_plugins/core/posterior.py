"""Posterior probabilities of residue pairs, by forward-backward.

A path is taken to have a probability in proportion to `exp(score / temperature)`. The backward
pass is the forward pass over the mirrored matrix.
"""

import math

import numpy as np

from escore_plugins.core.affine import forward
from escore_plugins.core.arrays import Floats, Integers
from escore_plugins.core.gaps import Gaps
from escore_plugins.core.scores import Scores


def _scale(temperature: float) -> float:
    return math.log2(math.e) / temperature


def posterior_matrix(
    scores: Scores, gaps: Gaps, temperature: float, local: bool = False
) -> tuple[Floats, float]:
    """The probability that each pair is aligned, and the log of the summed weight of all paths."""
    scale = _scale(temperature)
    weights = np.empty(scores.shape)
    for start, block, paired, total in forward(scores, gaps, local, scale):  # noqa: B007
        # Both passes count the cell's own score.
        weights[start : start + len(block)] = paired - (block + scores.shift) * scale
    mirror = weights[::-1, ::-1]
    for start, _, paired, _ in forward(scores.mirrored(), gaps.mirrored(), local, scale):
        mirror[start : start + len(paired)] += paired
    weights -= total
    # The floor keeps denormal numbers, which are slow, out of the result.
    return np.exp2(np.clip(weights, -60, 0).astype(np.float32)), total * math.log(2)


def pair_posteriors(
    scores: Scores, gaps: Gaps, temperature: float, pairs: Integers, local: bool = False
) -> Floats:
    """The probabilities of the (k, 2) `pairs` alone, in linear memory."""
    scale = _scale(temperature)
    weights = np.zeros(len(pairs))
    mirrored_pairs = np.subtract(scores.shape, 1) - pairs
    for matrix, costs, cells in (
        (scores, gaps, pairs),
        (scores.mirrored(), gaps.mirrored(), mirrored_pairs),
    ):
        for start, block, paired, total in forward(matrix, costs, local, scale):  # noqa: B007
            inside = (cells[:, 0] >= start) & (cells[:, 0] < start + len(block))
            here = cells[inside, 0] - start, cells[inside, 1]
            weights[inside] += paired[here] - (block[here] + scores.shift) * scale / 2
    return np.exp2(np.minimum(weights - total, 0))
