import io

import pytest
from Bio import Align

from escore_plugins import InputError
from escore_plugins.formats.alignment_writers import WRITERS
from escore_plugins.formats.alignments import AlignedRows, read_alignment

ROWS = AlignedRows(
    ["sp|P1|" + "x" * 60, "é/1-9,'"],
    ["MKv--" * 30, "M-VAL" * 30],
    ["sp|P1|" + "x" * 60 + " one", "é/1-9,'"],
)


@pytest.mark.parametrize("format", ["fasta", "clustal", "stockholm"])
@pytest.mark.parametrize(
    "spoil", [str, lambda text: "\ufeff\r\n" + text.replace("\n", "  \r\n").rstrip()]
)
def test_round_trips(write, format, spoil):
    text = WRITERS[format](ROWS, {"model": "m"})
    found = read_alignment(write("file", spoil(text)))
    assert (found.ids, found.rows) == (ROWS.ids, ROWS.rows)
    assert [record.id for record in Align.read(io.StringIO(text), format).sequences] == ROWS.ids


def test_a3m_inserts_are_lined_up(write):
    assert read_alignment(write("a", "#A3M#\n>ss_pred\nCCC\n>a\nMKV\n>b\nxM-abV\n")).rows == [
        ".MK..V",
        "xM-abV",
    ]
    assert WRITERS["a3m"](AlignedRows(["a", "b"], ["mK--V", "M-AlV"]), {}) == ">a\nMKV\n>b\nM-alV\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (">a\nMKV\n>b\nMK\n", "record b has 2 columns"),
        (">a\nM?V\n", "position 2"),
        ("MKV", "is not aligned FASTA"),
        ("CLUSTAL\n\na MK\nb M\n\na", "damaged"),
    ],
)
def test_bad_files(write, content, message):
    with pytest.raises(InputError, match=message):
        read_alignment(write("a", content))
