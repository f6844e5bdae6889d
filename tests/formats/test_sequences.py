import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from escore_plugins import InputError
from escore_plugins.formats.sequences import SequenceFile
from tests.data import DATA, GLRX, THIO, needs_data

CLEAN = f">a first\n{THIO}\n>b\n{GLRX}\n"


def read(path, **options):
    return [(each.header, each.residues.letters) for each in SequenceFile(path, **options)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.lower(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(">", "\ufeff>"),
        "\n \n" + CLEAN.replace("\n", "\n\n"),
        "; a comment\n" + CLEAN.replace(">", "  > "),
        CLEAN.replace("KI", "K 10\t\xa0I\n  61 "),
        CLEAN.rstrip(),
        CLEAN.replace("LA\n", "LA*--\n").replace("KI", "K-.I"),
        gzip.compress(CLEAN.encode()),
    ],
    ids=range(10),
)
@pytest.mark.parametrize("name", ["input.dat", "input.gz"])
def test_untidy_files_read_as_the_clean_one(write, content, name):
    assert read(write(name, content)) == [("a first", THIO), ("b", GLRX)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (">a\n>b\nMK\n", "record a has no residues"),
        (">\nMK\n", "record 1 has no id"),
        (">a\nMK?V\n", "record a has '\\?' at position 3"),
        (">a\nMK\u2013V\n", "record a has '\u2013' at position 3"),
        (">a\nMK\n>a\nML\n", "records 1 and 2 are both called a"),
        (">a\n" + "acgu" * 8, "record a looks like DNA"),
        (THIO, "is not FASTA"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged"),
        ("<html><body>Not found</body></html>", "uniprot-xml"),
    ],
    ids=range(11),
)
def test_bad_files_are_refused_by_name(write, content, message):
    with pytest.raises(InputError, match=f"bad.fa.*{message}"):
        read(write("bad.fa", content))


def test_rare_letters_stay_and_an_inner_stop_is_said_once(write, caplog):
    source = SequenceFile(write("in.fa", ">once\nMuOBZJX*K*\n"))
    assert [(each.text, each.letters) for each in source.residues()] == [("MuOBZJX*K", "MUOBZJXXK")]
    assert caplog.text.count("record once has a stop (*) at position 8") == 1


def test_nucleotides_can_be_allowed(write):
    assert read(write("in.fa", ">a\n" + "ACGT" * 8), allow_nucleotides=True) == [("a", "ACGT" * 8)]


@settings(max_examples=150)
@given(st.sampled_from([">", "LOCUS ", "ID   ", "<", ""]), st.text("MKV*->\n /<é1", max_size=30))
def test_any_text_is_read_or_refused(tmp_path_factory, start, text):
    path = tmp_path_factory.getbasetemp() / "any"
    path.write_text(start + text, "utf-8")
    try:
        proteins = read(path)
    except InputError:
        return
    assert all(letters.isalpha() and letters.isupper() for _, letters in proteins)


@needs_data
@pytest.mark.parametrize(
    ("name", "first", "length"),
    [("P05067.txt", "P05067", 770), ("P62330.xml", "P62330", 175), ("multifile.gp", None, None)],
)
def test_database_formats(write, name, first, length):
    clean = (DATA / "files" / name).read_bytes()
    proteins = list(SequenceFile(write("clean.dat", clean)))
    assert first is None or (proteins[0].id, len(proteins[0].residues)) == (first, length)
    untidy = gzip.compress(b"\xef\xbb\xbf\r\n" + clean.replace(b"\n", b"\r\n"))
    assert read(write("untidy.dat", untidy)) == [
        (each.header, each.residues.letters) for each in proteins
    ]


@pytest.mark.parametrize("line", ["ACGT" * 15 + "\n", "ACGT" * 15])
def test_a_chromosome_is_refused_before_its_end(write, line):
    path = write("genome.fa", f">chr1 one\n{line * 90_000}".encode() + b"A" * 100_000 + b"\xff")
    with pytest.raises(InputError, match="record chr1 has over 5,000,000 characters"):
        SequenceFile(path)
