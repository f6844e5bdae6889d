import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from escore_plugins.alignment.many import score_table
from escore_plugins.alignment.method import MODES, Method
from escore_plugins.alignment.scoring import COSINE, unit_rows


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.sampled_from(MODES), st.integers(1, 150))
def test_a_table_holds_each_pairs_own_score(seed, mode, count):
    random, method = np.random.default_rng(seed), Method.for_mode(COSINE, mode, shift=-0.1)
    lengths = random.geometric(random.choice([0.01, 0.2]), count)
    vectors = [unit_rows(random.normal(size=(length, 6))) for length in lengths]
    triangle, square = score_table(method, vectors), score_table(method, vectors, vectors)
    np.testing.assert_allclose(triangle, square, atol=2e-3)
    for i, j in random.integers(count, size=(50, 2)):
        assert abs(triangle[i, j] - method.score(vectors[i], vectors[j])) < 2e-3
