import io

import numpy as np
import pytest
from Bio import Align
from hypothesis import given
from hypothesis import strategies as st
from skbio import Protein, TabularMSA

from escore_plugins import InputError, biopython
from escore_plugins import skbio as es
from escore_plugins.alignment.compare import compare_rows
from escore_plugins.core.distances import DISTANCES
from tests.oracles import naive_distances, naive_sp_and_tc

A, B = ["MKV-LAG", "M-VALSG"], ["MKVL-AG", "-MVALSG"]


@st.composite
def two_alignments(draw, rows, letters):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    sequences = [random.choice(list(letters), random.integers(1, 8)) for _ in range(rows)]
    alignments = np.full((2, rows, 9), "-")
    for alignment in alignments:
        for row, sequence in zip(alignment, sequences, strict=True):
            row[np.sort(random.permutation(9)[: len(sequence)])] = sequence
    return [["".join(row) for row in alignment] for alignment in alignments]


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (A, B, [4 / 7, 1 / 2, 1 / 2, 1 / 36, 5 / 72]),
        (["AGCAW--", "-G-AWAK"], ["---AGCAW", "GAWA-K--"], [1, 1, 1, 23 / 50, 61 / 100]),
    ],
)
def test_worked_examples(a, b, expected):
    assert list(compare_rows(a, b, metrics=DISTANCES).values()) == pytest.approx(expected)


@given(two_alignments(2, "ACW"))
def test_distances_follow_their_definitions(pair):
    assert compare_rows(*pair, metrics=DISTANCES) == pytest.approx(naive_distances(*pair))


@given(two_alignments(4, "ACWac"))
def test_sp_and_tc_follow_their_definitions(pair):
    if not "".join(pair[0]).islower():
        assert compare_rows(*pair, metrics=["sp", "tc"]) == pytest.approx(
            naive_sp_and_tc(*pair), nan_ok=True
        )


def test_different_sequences_are_refused_at_the_first_difference():
    with pytest.raises(InputError, match="at residue 5, sequence 2 has 'S' in the first and 'T'"):
        compare_rows(A, ["MKVL-AG", "-MVALTG"])
    with pytest.raises(InputError, match="'G' in the first and its end"):
        compare_rows(A, ["MKVL-AG", "-MVALS-"])


def test_every_interface(escore, write):
    first, second = write("a", {"p": A[0], "q": A[1]}), write("b", {"q": B[1], "p": B[0]})
    (row,) = escore("compare", first, second, model=None).table
    assert {key: float(value) for key, value in row.items()} == pytest.approx(
        compare_rows(A, B), abs=1e-6
    )
    assert biopython.alignment_distance(
        Align.read(first, "fasta"), Align.read(second, "fasta"), "d_ssp"
    ) == pytest.approx(4 / 7)
    assert es.alignment_distance(*(TabularMSA(map(Protein, rows)) for rows in (A, B))) == 0.5


def test_a_local_alignment_leaves_its_ends_unaligned():
    local = Align.Alignment(["MKVLAG", "MVALSG"], np.array([[3, 6], [3, 6]]))
    reference = Align.read(io.StringIO(f">p\n{A[0]}\n>q\n{A[1]}\n"), "fasta")
    assert biopython.compare_alignments(reference, local)["sp"] == 3 / 5
