import io
import math

import numpy as np
import pandas as pd
import pytest
import skbio
from Bio import SearchIO

from escore_plugins import InputError
from escore_plugins import skbio as es
from escore_plugins.biopython import search
from escore_plugins.search import scan
from tests.data import EXAMPLES, GLRX, MODEL, PROTEINS, RECORDS, ROOT, THIO
from tests.families import mutated_family

QUERY, TARGETS = EXAMPLES / "thioredoxin.fa", ROOT / "tests" / "proteins.fa"
DECOYS = [
    "Q" * 200,
    "GPP" * 150,
    "EK" * 100,
    "LEKKLAE" * 60,
    "SGGSG" * 40,
    "LAVLIAG" * 30,
    "X" * 100,
]


def name(identifier):
    return identifier.split("|")[2].removesuffix("_ECOLI")


def test_relatives_are_found_and_strangers_are_not():
    hits = search(
        [RECORDS[each] for each in ("THIO", "GLRX3", "CHEY")],
        RECORDS.values(),
        "esm2-35m",
        evalue=0.001,
    )
    found = {(name(hit.qseqid), name(hit.sseqid)) for hit in hits}
    redoxins = {"THIO", "THIO2", "GLRX1", "GLRX3", "NRDH"}
    assert found >= {("THIO", "THIO2"), ("GLRX3", "GLRX1"), ("GLRX3", "NRDH"), ("CHEY", "OMPR")}
    assert all(set(pair) <= redoxins or set(pair) <= {"CHEY", "OMPR"} for pair in found)
    assert hits[0][2:10] == (100, 109, 0, 0, 1, 109, 1, 109)


def test_a_domain_is_found_inside_a_long_protein():
    before = PROTEINS["LACY"] + PROTEINS["MDH"]
    (hit,) = search(
        [THIO],
        [before + PROTEINS["THIO2"][35:] + PROTEINS["TPIS"] + PROTEINS["ERA"]],
        "esm2-35m",
        evalue=1e-3,
    )
    assert abs(hit.sstart - len(before)) < 15
    assert abs(hit.send - len(before) - 104) < 20


@pytest.mark.parametrize("exhaustive", [False, True])
def test_repeats_low_complexity_and_shuffles_do_not_hit_everything(exhaustive):
    random = np.random.default_rng(0)
    shuffled = ["".join(random.permutation(list(each))) for each in PROTEINS.values()]
    for queries, targets in (
        (DECOYS + shuffled, PROTEINS.values()),
        (shuffled[:9], shuffled[9:] + DECOYS),
    ):
        assert len(search(queries, targets, "esm2-35m", evalue=0.01, exhaustive=exhaustive)) <= 1


def test_blocks_and_limits_do_not_change_hits(monkeypatch):
    targets = [row.replace("-", "") for row in mutated_family(GLRX, 30, 0).values()]
    everything = search([GLRX, THIO], targets, MODEL)
    best = [hit for hit in everything if hit.qseqid == "0"]
    assert [hit.evalue for hit in best] == sorted(hit.evalue for hit in best)
    monkeypatch.setattr(scan, "_BLOCK_RESIDUES", 300)
    assert search([GLRX, THIO], targets, MODEL) == everything
    assert search([GLRX], targets, MODEL, max_hits=4) == best[:4]
    assert search([GLRX], targets * 2, MODEL)[0].evalue == pytest.approx(2 * best[0].evalue)


def test_both_hosts_read_the_output(escore):
    out = escore("search", QUERY, TARGETS, "--evalue", 0.001).out
    result = SearchIO.read(io.StringIO(out), "blast-tab")
    assert [name(hit.id) for hit in result][:2] == ["THIO", "THIO2"]
    assert result[0][0].query_range == (0, 109)
    table = skbio.io.read(io.StringIO(out), "blast+6", pd.DataFrame, default_columns=True)
    assert list(table.columns) == list(scan.Hit._fields)


@pytest.mark.parametrize("as_embeddings", [False, True])
def test_scikit_bios_table(as_embeddings):
    targets = [skbio.Protein(text, {"id": key}) for key, text in PROTEINS.items()]
    queries = [GLRX, targets[0]]
    expected = search([GLRX, str(targets[0])], PROTEINS.values(), MODEL)
    if as_embeddings:
        queries, targets = es.embed(queries, MODEL), es.embed(targets, MODEL)
    table = es.search(queries, targets, model=None if as_embeddings else MODEL)
    assert list(table.qseqid.unique()) == ["0", next(iter(PROTEINS))]
    assert list(table.sseqid) == [list(PROTEINS)[int(hit.sseqid)] for hit in expected]
    np.testing.assert_allclose(table.evalue, [hit.evalue for hit in expected], rtol=1e-3)
    assert table.attrs["model"] == MODEL


@pytest.mark.parametrize("evalue", [0, 1e-300, 1e9])
def test_tiny_sequences_and_extreme_evalues(evalue):
    sequences = ["M", "MK", "AAAA", THIO]
    hits = search(sequences, sequences, MODEL, evalue=evalue, exhaustive=True)
    assert all(hit.evalue <= evalue and hit.length for hit in hits)
    assert bool(hits) == (evalue > 1)


def test_no_calibration_means_no_evalues(escore):
    hits = search([THIO], PROTEINS.values(), MODEL, "cosine")
    assert hits[0].sseqid == "0"
    assert all(math.isnan(hit.evalue) for hit in hits)
    with pytest.raises(InputError, match="not calibrated"):
        search([THIO], [GLRX], MODEL, "cosine", evalue=1)
    assert "\tnan\t" in escore("search", QUERY, TARGETS, "--scoring", "cosine").out


def test_stored_targets_are_not_embedded_again(escore, tmp_path, embedded, forget):
    escore("embed", TARGETS, "-o", tmp_path / "targets.h5")
    expected = escore("search", QUERY, TARGETS).out
    forget()
    embedded.clear()
    assert (
        escore("search", QUERY, TARGETS, "--embeddings", tmp_path / "targets.h5", model=None).out
        == expected
    )
    assert not embedded
    escore("search", QUERY, TARGETS, "--embeddings", tmp_path / "targets.h5")
    assert embedded == [THIO]


def test_a_calibration_can_be_trained(escore, write, tmp_path):
    domains = {
        f"{key}/a.{fold}.1.{number}": row
        for fold, sequence in enumerate(PROTEINS.values())
        for number, (key, row) in enumerate(mutated_family(sequence[:130], 4, fold, 0.2).items())
    }
    escore("train", "search", write("domains", domains), "-o", tmp_path / "mine")
    best = search([THIO], RECORDS.values(), MODEL, calibration=tmp_path / "mine")[0]
    assert (name(best.sseqid), best.evalue < 0.05) == ("THIO", True)
    with pytest.raises(InputError, match="scoring of its own"):
        search([THIO], [GLRX], MODEL, "cosine", calibration=tmp_path / "mine")
