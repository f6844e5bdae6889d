import pickle

import numpy as np
import pytest
import skbio.alignment
from skbio import DNA, Protein, SubstitutionMatrix, TabularMSA
from skbio.embedding import ProteinEmbedding

from escore_plugins import InputError
from escore_plugins import skbio as es
from escore_plugins.biopython import EScoreAligner
from tests.data import GLRX, MODEL, THIO

# No letter is repeated, so a substitution matrix can hold any scores for these two.
FIRST, SECOND = "MKVLAGWCDEF", "HINPQRSTY"


def steps(path):
    return str(path.to_coordinates().tolist())


@pytest.mark.parametrize("mode", ["global", "local"])
def test_it_is_the_biopython_alignment(mode):
    expected = EScoreAligner(model=MODEL, mode=mode).align(THIO, GLRX)[0]
    result = es.pair_align(Protein(THIO), GLRX, mode, model=MODEL)
    score, (path,), matrices = pickle.loads(pickle.dumps(result))
    assert (score, matrices, result.scoring) == (expected.score, None, "tuned")
    assert list(map(str, TabularMSA.from_path_seqs(path, [Protein(THIO), Protein(GLRX)]))) == list(
        expected
    )


@pytest.mark.parametrize("gap_cost", [0.1, (0.3, 0.05)])
@pytest.mark.parametrize("trim_ends", [False, True])
@pytest.mark.parametrize(
    ("mode", "free_ends"),
    [
        ("local", True),
        *(("global", each) for each in (True, False, (True, False), (False, True, True, False))),
    ],
)
def test_its_arguments_mean_what_scikit_bios_do(mode, free_ends, trim_ends, gap_cost):
    table = np.zeros((20, 20))
    table[:11, 11:] = EScoreAligner("cosine", MODEL, shift=-0.3).similarity(FIRST, SECOND)
    settings = dict(
        mode=mode,
        gap_cost=gap_cost,
        free_ends=free_ends,
        trim_ends=trim_ends,
        max_paths=None,
        keep_matrices=True,
    )
    expected = skbio.alignment.pair_align(
        FIRST, SECOND, sub_score=SubstitutionMatrix(FIRST + SECOND, table + table.T), **settings
    )

    found = es.pair_align(FIRST, SECOND, model=MODEL, scoring="cosine", shift=-0.3, **settings)

    assert found.score == pytest.approx(expected.score, abs=1e-5)
    assert set(map(steps, found.paths)) == set(map(steps, expected.paths))
    np.testing.assert_allclose(found.matrices, expected.matrices, atol=1e-5)


def test_no_paths_and_no_hit():
    assert es.pair_align(THIO, GLRX, max_paths=0, model=MODEL).paths is None
    assert es.pair_align(THIO, GLRX, "local", shift=-2, model=MODEL)[:2] == (0, [])
    assert es.pair_align(THIO, GLRX, trim_ends=True, shift=-2, model=MODEL).paths[0].shape[1] == 0


def test_a_ported_script_is_stopped():
    with pytest.raises(InputError, match="sub_score"):
        es.pair_align(THIO, GLRX, sub_score="BLOSUM62", model=MODEL)
    with pytest.warns(UserWarning, match="BLOSUM"):
        es.pair_align(THIO, GLRX, gap_cost=(11, 1), model=MODEL)
    with pytest.raises(TypeError, match="not DNA"):
        es.pair_align(DNA("ACGT"), GLRX, model=MODEL)


def test_embeddings_keep_their_origin_and_strangers_get_the_cosine(embedded, forget):
    ours = es.embed([THIO, GLRX], MODEL)
    tuned, cosine = (
        es.pair_align(THIO, GLRX, model=MODEL, scoring=each).score for each in ("tuned", "cosine")
    )
    strangers = [ProteinEmbedding(each.embedding, each.sequence) for each in ours]
    assert es.pair_align(ours[0], GLRX, model=MODEL).score == tuned
    forget()
    assert es.pair_align(*ours).score == es.pair_align(*strangers, model=MODEL).score == tuned
    assert es.pair_align(*strangers).score == cosine
    assert len(embedded) == 2
    for pair, options in (
        (strangers, {"scoring": "tuned"}),
        ((ours[0], strangers[1]), {}),
        (ours, {"model": "esm2-35m"}),
        ((ours[0], GLRX), {}),
    ):
        with pytest.raises(InputError):
            es.pair_align(*pair, **options)
