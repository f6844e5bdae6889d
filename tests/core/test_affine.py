import itertools
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from escore_plugins.core import affine, posterior
from escore_plugins.core.gaps import Gap, Gaps
from escore_plugins.core.paths import aligned_pairs
from escore_plugins.core.scores import MatrixScores, VectorScores, dense
from escore_plugins.errors import InputError
from tests.oracles import every_path, stock_aligner

USUAL = Gaps.uniform(Gap(-0.5, -0.1))


@st.composite
def problems(draw, longest):
    """A matrix, twelve independent gap scores and a mode. Coarse values make ties common."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = random.integers(1, longest + 1, 2)
    local = draw(st.booleans())
    if draw(st.booleans()):
        matrix = random.integers(-3, 3, shape) / 10
        scores = random.integers(-4, 1 if local else 2, (6, 2)) / 10
    else:
        matrix, scores = random.normal(size=shape), -random.exponential(size=(6, 2))
    return matrix, Gaps(*(Gap(*pair) for pair in scores.tolist())), local


def as_set(paths):
    return {tuple(map(tuple, path.tolist())) for path in paths}


@given(st.one_of(problems(6), problems(12), problems(40)))
def test_score_and_optimal_paths_are_biopythons(problem):
    matrix, gaps, local = problem
    aligner, first, second = stock_aligner(matrix, gaps, local)
    expected = aligner.align(first, second)

    found = affine.align(MatrixScores(matrix), gaps, local)

    assert found.score == pytest.approx(expected.score, abs=1e-9)
    assert affine.best_score(MatrixScores(matrix), gaps, local) == found.score
    if found.count < 2**62:
        assert found.count == len(expected)
    if found.count < 300:
        assert as_set(found) == as_set(each.coordinates for each in expected)


@pytest.mark.parametrize("local", [False, True])
def test_vectors_in_many_blocks_align_as_their_matrix_does(local):
    random = np.random.default_rng(0)
    first = random.normal(size=(700, 20)).astype(np.float32) / 4
    second = np.delete(first, np.s_[300:333], axis=0)[50:] + random.normal(size=(617, 20)) / 4
    scores = VectorScores(first, second, shift=-0.25)
    assert len(list(scores.blocks())) > 1
    np.testing.assert_allclose(dense(scores), first @ second.T - 0.25, atol=1e-5)
    aligner, *indices = stock_aligner(dense(scores), USUAL, local)

    found = affine.align(scores, USUAL, local)

    np.testing.assert_array_equal(found.first, aligner.align(*indices)[0].coordinates)


def test_astronomical_ties_are_counted_and_listed_lazily():
    paths = affine.align(MatrixScores(np.zeros((40, 40))), Gaps.uniform(Gap(0, 0)))
    delannoy = sum(math.comb(40, k) ** 2 * 2**k for k in range(41))
    assert paths.count == delannoy
    assert len(as_set(itertools.islice(paths, 50))) == 50


def test_infinite_scores_forbid_gaps():
    matrix = np.random.default_rng(1).normal(size=(21, 21))
    forbidden = Gaps.uniform(Gap(-math.inf, -math.inf), free_ends=False)
    paths = affine.align(MatrixScores(matrix), forbidden)
    assert paths.score == pytest.approx(np.trace(matrix))
    assert as_set(paths) == {((0, 21), (0, 21))}
    assert affine.align(MatrixScores(matrix[1:]), forbidden).count == 0


@pytest.mark.parametrize(("run", "bytes_a_cell"), [(affine.best_score, 0.15), (affine.align, 1.15)])
def test_memory(run, bytes_a_cell):
    vectors = np.random.default_rng(0).normal(size=(6000, 8)).astype(np.float32)
    run(VectorScores(vectors[:9], vectors[:9]), USUAL)
    tracemalloc.start()
    run(VectorScores(vectors, vectors), USUAL)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < bytes_a_cell * 6000**2


def test_too_many_cells_are_refused_before_any_work():
    huge = np.broadcast_to(0.0, (50_001, 50_001))
    with pytest.raises(InputError, match="2,500,000,000"):
        affine.align(MatrixScores(huge), USUAL)


@given(problems(4), st.sampled_from([0.05, 0.5, 3.0]))
def test_posteriors_match_brute_force(problem, temperature):
    matrix, gaps, local = problem
    paths = list(every_path(matrix, gaps, local))
    log_total = np.logaddexp.reduce([score / temperature for score, _ in paths])
    expected = np.zeros(matrix.shape)
    for score, pairs in paths:
        for pair in pairs:
            expected[pair] += math.exp(score / temperature - log_total)

    found, found_total = posterior.posterior_matrix(MatrixScores(matrix), gaps, temperature, local)

    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert found_total == pytest.approx(log_total, abs=1e-4)


@pytest.mark.parametrize("local", [False, True])
def test_posteriors_survive_swapped_domains(local):
    """The losing domain leads by thousands of nats half-way down, which scaled sums cannot hold."""
    vectors = np.random.default_rng(0).normal(size=(700, 64)).astype(np.float32) / 8
    scores = VectorScores(vectors, np.roll(vectors, 400, axis=0), shift=-0.2)
    pairs = aligned_pairs(affine.align(scores, USUAL, local).first)

    found = posterior.pair_posteriors(scores, USUAL, 0.05, pairs, local)

    assert len(pairs) == 400
    assert np.median(found) > 0.99
    matrix, _ = posterior.posterior_matrix(scores, USUAL, 0.05, local)
    np.testing.assert_allclose(found, matrix[tuple(pairs.T)], atol=1e-4)
    assert matrix.sum(axis=1).max() < 1.001
