import io
import itertools

import numpy as np
from Bio import SeqIO
from Bio.SeqFeature import SeqFeature, SimpleLocation
from skbio import Protein

from escore_plugins import skbio as es
from escore_plugins.biopython import (
    EScoreAligner,
    annotate_conservation,
    annotate_conservation_many,
)
from tests.data import GLRX, MODEL, RECORDS, THIO


def features(record):
    return [
        (each.type, int(each.location.start), int(each.location.end)) for each in record.features
    ]


def test_it_copies_keeps_and_replaces():
    record = RECORDS["THIO"][:]
    record.features.append(SeqFeature(SimpleLocation(3, 9), "Site", qualifiers={"note": ["mine"]}))
    once = annotate_conservation(record, MODEL)
    scores = once.letter_annotations["conservation"]

    assert (len(record.features), record.letter_annotations, record.annotations) == (1, {}, {})
    assert features(once)[0] == ("Site", 3, 9)
    assert [start for kind, start, _ in features(once)[1:] if kind == "Site"] == [
        i for i, score in enumerate(scores) if score > 0.5
    ]
    assert features(annotate_conservation(once, MODEL)) == features(once)
    assert features(annotate_conservation(once, MODEL, threshold=1)) == features(record)
    assert (once[:20] + once[20:]).letter_annotations["conservation"] == scores


def test_a_genpept_round_trip():
    annotated = annotate_conservation(RECORDS["THIO"], MODEL, threshold=0.4)
    annotated.name = "THIO"
    again = SeqIO.read(io.StringIO(annotated.format("genbank")), "genbank")
    assert "Region" in {each.type for each in again.features}
    assert [each.qualifiers for each in again.features] == [
        each.qualifiers for each in annotated.features
    ]
    assert again.annotations["structured_comment"] == annotated.annotations["structured_comment"]
    assert not annotate_conservation(again, MODEL, threshold=1).features


def test_a_final_stop_scores_nothing():
    plain, stopped = annotate_conservation_many([THIO, THIO + "*"], MODEL)
    assert stopped.letter_annotations["conservation"] == [
        *plain.letter_annotations["conservation"],
        0,
    ]
    assert features(stopped) == features(plain)


def test_many_records_are_streamed():
    stream = annotate_conservation_many(itertools.cycle([THIO, GLRX]), MODEL)
    assert [len(each) for each in itertools.islice(stream, 3)] == [len(THIO), len(GLRX), len(THIO)]


def test_aligning_and_annotating_embed_once(embedded):
    EScoreAligner(model=MODEL).score(THIO, GLRX)
    annotate_conservation(THIO, MODEL)
    assert len(embedded) == 2


def test_scikit_bios_proteins_share_a_batch(embedded):
    proteins = [Protein(THIO, {"id": "t"}), GLRX]
    first, second = es.annotate_conservation_many(proteins, MODEL)
    assert (first.metadata["id"], str(second), len(embedded)) == ("t", GLRX, 2)
    assert second == es.annotate_conservation(GLRX, MODEL)


def test_the_scikit_bio_twin():
    protein = Protein(THIO, {"id": "t"})
    protein.interval_metadata.add([(3, 9)], metadata={"type": "mine"})
    twice = es.annotate_conservation(es.annotate_conservation(protein, MODEL), MODEL)
    expected = annotate_conservation(THIO, MODEL)

    assert (protein.interval_metadata.num_interval_features, protein.metadata) == (1, {"id": "t"})
    np.testing.assert_array_equal(
        twice[5:].positional_metadata["conservation"],
        expected.letter_annotations["conservation"][5:],
    )
    found = [
        (each.metadata["type"], *each.bounds[0])
        for each in twice.interval_metadata.query(metadata={})
    ]
    assert sorted(found) == sorted([("mine", 3, 9), *features(expected)])
