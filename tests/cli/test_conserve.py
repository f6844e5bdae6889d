import csv
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest
import skbio
from Bio import SeqIO

from escore_plugins.biopython import annotate_conservation
from escore_plugins.formats import uniprot
from escore_plugins.formats.landmarks import read_gff, record_landmarks
from escore_plugins.formats.sequences import SequenceFile
from tests.data import DATA, GLRX, MODEL, THIO, needs_data
from tests.families import mutated_family
from tests.structures import as_mmcif, chain_lines

AWKWARD = '=sp|é,"a";b/' + "x" * 70


@pytest.fixture
def source(write):
    return write("in.fa", {f'{AWKWARD} its, "name"': THIO.lower() + "*", "g": GLRX})


@pytest.fixture
def expected():
    return annotate_conservation(THIO, MODEL)


def test_tsv(escore, source, expected):
    rows = [row for row in escore("conserve", source).table if row["id"] == AWKWARD]
    assert list(rows[0]) == ["id", "position", "residue", "conservation", "grade"]
    assert "".join(row["residue"] for row in rows) == THIO.lower()
    assert [float(row["conservation"]) for row in rows] == expected.letter_annotations[
        "conservation"
    ]
    assert max(rows, key=lambda row: row["conservation"])["grade"] == "9"


def test_csv_is_quoted_and_starts_no_formula(escore, source, expected):
    first, _ = csv.DictReader(io.StringIO(escore("conserve", source, "--format", "csv").out))
    assert first["header"] == f'\'{AWKWARD} its, "name"'
    assert (
        list(map(float, first["conservation"].split()))
        == expected.letter_annotations["conservation"]
    )


def test_genpept_reads_back_as_input(escore, source, expected, write):
    out = escore("conserve", source, "--format", "genpept").out
    first, _ = SeqIO.parse(io.StringIO(out), "genbank")
    assert (first.id, first.seq) == (AWKWARD, THIO)
    assert [each.location for each in first.features] == [
        each.location for each in expected.features
    ]
    assert escore("conserve", write("again", out), "--format", "genpept").out.count(
        "/inference"
    ) == out.count("/inference")


def test_gff3_and_jalview(escore, source, expected):
    (name, intervals), _ = skbio.io.read(
        io.StringIO(escore("conserve", source, "--format", "gff3").out), "gff3"
    )
    assert unquote(name) == AWKWARD
    assert sorted(each.bounds[0] for each in intervals.query(metadata={})) == sorted(
        (each.location.start, each.location.end) for each in expected.features
    )
    lines = escore("conserve", source, "--format", "jalview").out.splitlines()
    assert lines[:2] == ["JALVIEW_ANNOTATION", f"SEQUENCE_REF\t{AWKWARD}"]
    assert (
        list(map(float, lines[2].split("\t")[3].split("|")))
        == expected.letter_annotations["conservation"]
    )


def test_the_users_alignment_and_features(escore, write, tmp_path):
    domain = THIO[20:90]
    msa = write("msa", mutated_family(domain, 60, 0, 0.6) | {"own": domain})
    gff = write(
        "gff", "##gff-version 3\nP0AA25\t.\tDomain\t21\t90\t.\t.\t.\tNote=Thio$redoxin%2C core\n"
    )
    options = "--msa", msa, "--gff", gff, "--plot", tmp_path / "p.svg"
    table = escore("conserve", write("in.fa", {"sp|P0AA25|THIO": THIO, "g": GLRX}), *options).table
    scored = [row for row in table if row["msa_conservation"]]
    assert [int(row["position"]) for row in scored] == list(range(21, 91))
    assert max(scored, key=lambda row: row["msa_conservation"])["residue"] in "WC"
    assert "Thio$redoxin, core" in (tmp_path / "p.svg").read_text()
    assert "No row" in escore("conserve", write("g.fa", {"g": GLRX}), "--msa", msa, fails=True).err


@needs_data
@pytest.mark.parametrize(
    "name",
    [
        "P05067.txt",
        "P21802.txt",
        "P62330.xml",
        "multifile.gp",
        "AF-P05067-F1-model_v6.cif",
        "AF-P05067-F1-model_v6.pdb",
    ],
)
def test_real_files(escore, tmp_path, name):
    table = escore("conserve", DATA / "files" / name, "--plot", tmp_path / "p.pdf").table
    records = SeqIO.parse(
        io.StringIO(escore("conserve", DATA / "files" / name, "--format", "genpept").out), "genbank"
    )
    assert [(record.id, letter) for record in records for letter in record.seq] == [
        (row["id"], row["residue"]) for row in table
    ]


@needs_data
def test_uniprots_text_and_gff_give_the_same_landmarks():
    (protein,) = SequenceFile(DATA / "files" / "P21802.txt")
    domains = [
        {each for each in marks if each.kind == "domain"}
        for marks in (
            record_landmarks(protein.record),
            read_gff(DATA / "files" / "P21802.gff")["P21802"],
        )
    ]
    assert (
        {each.label for each in domains[0]}
        == {each.label for each in domains[1]}
        >= {"Protein kinase"}
    )


def entry(accession, sequence):
    return (
        f"ID   TEST_ECOLI              Reviewed;         {len(sequence)} AA.\nAC   {accession};\n"
        'FT   DOMAIN          2..60\nFT                   /note="Thioredoxin"\n'
        f"SQ   SEQUENCE   {len(sequence)} AA;  11807 MW;  EF5933EA29668EE9 CRC64;\n     "
        f"{sequence}\n//\n"
    )


@pytest.fixture
def services(monkeypatch):
    """UniProt and AlphaFold DB, on loopback. Yields the paths that were asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            status, body = replies.get(self.path, (404, ""))
            self.send_response(status)
            if status == 303:
                self.send_header("Location", "/uniprotkb/P0AA25.txt")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    root = f"http://127.0.0.1:{server.server_port}"
    models = [
        {"uniprotAccession": name, "cifUrl": f"{root}/{name}.cif"}
        for name in ("P0AA25-2", "P0AA25")
    ]
    replies = {
        "/uniprotkb/P0AA25.txt": (200, entry("P0AA25", THIO)),
        "/uniprotkb/P0AA25-2.fasta": (200, f">sp|P0AA25-2|T Short\n{THIO[30:]}\n"),
        "/uniprotkb/P0AC62.txt": (200, entry("P0AC62", GLRX)),
        "/uniprotkb/P00274.txt": (303, ""),
        "/uniprotkb/P00001.txt": (200, ""),
        "/uniprotkb/P00002.txt": (503, ""),
        "/api/prediction/P0AA25": (200, json.dumps(models)),
        "/P0AA25.cif": (200, as_mmcif("\n".join(chain_lines("A", THIO, range(len(THIO)))))),
        "/P0AA25-2.cif": (200, as_mmcif("\n".join(chain_lines("A", THIO, range(30, len(THIO)))))),
    }
    for name in "ESCORE_UNIPROT_URL", "ESCORE_ALPHAFOLD_URL":
        monkeypatch.setenv(name, root)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(uniprot._RETRY, "backoff_factor", 0)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield asked
    server.shutdown()
    server.server_close()


def test_a_merged_accession_gets_its_table_picture_and_canonical_model(escore, services, tmp_path):
    run = escore("conserve", "--uniprot", "p00274", "--folder", tmp_path)
    assert "merged into P0AA25" in run.err
    assert {row["id"] for row in run.table} == {"P0AA25"}
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "P0AA25.conservation.cif",
        "P0AA25.conservation.png",
    ]
    assert services[-1] == "/P0AA25.cif"


def test_bad_accessions_do_not_lose_the_good_ones(escore, services, tmp_path):
    accessions = ["P00001", "P0AA25-2", "../x", "P00002", "P99999", "P0AC62"]
    run = escore(
        "conserve", *(f"--uniprot={each}" for each in accessions), "--folder", tmp_path, fails=True
    )
    assert list(dict.fromkeys(row["id"] for row in run.table)) == ["P0AA25-2", "P0AC62"]
    for message in (
        "P00001: UniProt has deleted",
        "not a UniProt accession",
        "did not answer",
        "no such entry",
        "no model of P0AC62",
    ):
        assert message in run.err
    assert services.count("/uniprotkb/P00002.txt") == 4
    assert len(list(tmp_path.iterdir())) == 3
