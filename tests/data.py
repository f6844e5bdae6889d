"""Where the tests' inputs are."""

import os
from pathlib import Path

import pytest
from Bio import SeqIO

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "docs" / "examples"
#: Reference sets and published outputs. They may not be redistributed; see docs/contributing.md.
DATA = Path(os.environ.get("ESCORE_DATA", ROOT.parent / "shared" / "data"))

MODEL = "esm2-8m"
#: E. coli proteins from UniProt, by gene mnemonic.
RECORDS = {
    record.id.split("|")[2].removesuffix("_ECOLI"): record
    for record in SeqIO.parse(ROOT / "tests" / "proteins.fa", "fasta")
}
PROTEINS = {name: str(record.seq) for name, record in RECORDS.items()}
THIO, GLRX = PROTEINS["THIO"], PROTEINS["GLRX3"]


def needs_data(test):
    skip = pytest.mark.skipif(
        not DATA.is_dir(), reason="the reference data is not here; set ESCORE_DATA"
    )
    return pytest.mark.full(skip(test))
