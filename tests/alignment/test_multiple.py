import io

import numpy as np
import pytest
import skbio.alignment
from Bio import Align
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from skbio import Protein, TabularMSA, TreeNode

from escore_plugins import InputError, biopython
from escore_plugins import skbio as es
from escore_plugins.alignment import consistency, multiple
from escore_plugins.alignment.compare import compare_rows
from escore_plugins.alignment.method import Method
from escore_plugins.alignment.profiles import Profile
from escore_plugins.alignment.scoring import resolve_scoring
from escore_plugins.formats.alignments import read_alignment
from escore_plugins.residues import check_residues
from tests.data import EXAMPLES, GLRX, MODEL, PROTEINS, THIO
from tests.families import mutated_family

FAMILY = EXAMPLES / "family.fa"
NAMES = ["THIO", "THIO2", "GLRX1", "GLRX3", "NRDH"]
SEQUENCES = [PROTEINS[name] for name in NAMES]


@st.composite
def awkward_sets(draw):
    """Fragments, duplicates, single residues, lower case and stops."""
    whole = st.sampled_from([THIO, GLRX.lower(), GLRX + "*", "M", "uX*k", PROTEINS["KAD"]])
    part = st.builds(
        lambda start, length: THIO[start : start + length],
        st.sampled_from([0, 20, 70]),
        st.sampled_from([2, 30]),
    )
    return draw(st.lists(whole | part, min_size=1, max_size=7))


@settings(max_examples=80)
@given(awkward_sets())
def test_every_residue_comes_out_in_order_and_as_typed(sequences):
    alignment = biopython.multi_align(sequences, MODEL, confidence=True)
    rows = list(alignment)
    assert [row.replace("-", "") for row in rows] == sequences
    assert all(set(column) != {"-"} for column in zip(*rows, strict=True))
    assert len(set(rows)) == len(set(sequences))
    assert len(alignment.column_annotations["confidence"]) == alignment.shape[1]


def test_distant_active_sites_share_confident_columns():
    alignment = biopython.multi_align(SEQUENCES, "esm2-35m", confidence=True)
    column = list(alignment.indices[0]).index(THIO.index("CGPC"))
    assert {alignment[row, column] + alignment[row, column + 3] for row in range(5)} == {"CC"}
    assert alignment.column_annotations["confidence"][column] > 0.8


def simulated_sp(count):
    truth = list(mutated_family(GLRX, count, 0, 0.25).values())
    found = biopython.multi_align([row.replace("-", "") for row in truth], MODEL)
    return compare_rows(truth, list(found), metrics=["sp"])["sp"]


@pytest.mark.parametrize("count", [12, 150])
def test_a_simulated_family_is_recovered(count):
    assert simulated_sp(count) > 0.9


def test_support_is_four_steps_of_the_posteriors(model, monkeypatch):
    for threshold in "_LEAST_POSTERIOR", "_LEAST_SUPPORT":
        monkeypatch.setattr(consistency, threshold, 0)
    method, weights = Method.for_mode(resolve_scoring(None, model)), [0.5, 0.2, 0.3]
    vectors = model.read([check_residues(each[:40]) for each in SEQUENCES[1:4]], method.scoring)
    posteriors = np.block(
        [[np.eye(40) if u is v else method.posteriors(u, v) for v in vectors] for u in vectors]
    )
    step = posteriors * np.repeat(weights, 40)
    profiles = list(map(Profile.of, range(3), weights, vectors))
    rows = sparse.vstack(consistency.support(method, profiles)).toarray()
    np.testing.assert_allclose(rows @ rows.T, step @ step @ step @ posteriors, atol=1e-4)


@pytest.mark.parametrize(("limit", "value"), [("_WIDEST", 10), ("_MOST_COLUMNS", 350)])
def test_sets_too_large_for_consistency_still_align(monkeypatch, limit, value):
    monkeypatch.setattr(multiple, limit, value)
    assert simulated_sp(12) > 0.9


def test_scikit_bios_result():
    proteins = [
        Protein(sequence, {"id": name}) for name, sequence in zip(NAMES, SEQUENCES, strict=True)
    ]
    result = es.multi_align(proteins, model=MODEL, keep_tree=True, keep_distmat=True)
    assert result._fields == skbio.alignment.multi_align(proteins)._fields
    assert list(map(str, TabularMSA.from_path_seqs(result.path, proteins))) == list(
        biopython.multi_align(SEQUENCES, MODEL)
    )
    assert result.distmat.ids == tuple(NAMES)
    np.testing.assert_allclose(
        result.distmat.data, es.distance_matrix(proteins, model=MODEL).data, atol=1e-6
    )
    assert result.tree.find("THIO").siblings()[0].name == "THIO2"

    path, tree, distances = es.multi_align(
        SEQUENCES[:3], guide_tree=TreeNode.read(["((0,2),1);"]), model=MODEL
    )
    assert (path.stops.tolist(), tree, distances) == ([109, 139, 85], None, None)
    for newick in "(0,1,2);", "((0,2),x);":
        with pytest.raises(InputError, match="guide tree"):
            es.multi_align(SEQUENCES[:3], guide_tree=TreeNode.read([newick]), model=MODEL)


@pytest.mark.parametrize("format", ["fasta", "clustal", "stockholm", "a3m"])
def test_the_command(escore, write, tmp_path, format):
    out = escore(
        "msa",
        FAMILY,
        "--format",
        format,
        "--confidence",
        tmp_path / "c.tsv",
        "--plot",
        tmp_path / "p.png",
    ).out
    expected = biopython.multi_align(SEQUENCES, MODEL)
    found = read_alignment(write("out", out))
    assert [row.replace("-", "").replace(".", "").upper() for row in found.rows] == SEQUENCES
    if format != "a3m":
        assert list(Align.read(io.StringIO(out), format)) == list(expected)
    assert len((tmp_path / "c.tsv").read_text().splitlines()) == 1 + expected.shape[1]
