"""Files of protein sequences."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TextIO

from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqIO.FastaIO import SimpleFastaParser
from Bio.SeqRecord import SeqRecord

from escore_plugins.errors import InputError
from escore_plugins.files import PathLike
from escore_plugins.formats.text import TextSource, skip_blank_lines
from escore_plugins.residues import MAX_RESIDUES, Residues, check_residues

# Each format's name in Biopython, and how its files begin.
_FORMATS = {
    "fasta": ("fasta", ">"),
    "genpept": ("genbank", "LOCUS"),
    "uniprot": ("swiss", "ID "),
    "uniprot-xml": ("uniprot-xml", "<"),
}
# Room for any gaps and layout. Without it, a chromosome would be read whole before its refusal.
_MOST_CHARACTERS = 50 * MAX_RESIDUES
_LAYOUT = re.compile(r"[\s0-9\u200b]+")


class Protein(NamedTuple):
    """A record, with no gaps and no final stop, and its checked residues."""

    record: SeqRecord
    residues: Residues

    @property
    def id(self) -> str:
        return str(self.record.id)

    @property
    def header(self) -> str:
        """The id and the description, as on a FASTA header line."""
        text = self.record.description
        return text if text.split()[:1] == [self.id] else f"{self.id} {text}".strip()


def _fasta_lines(text: TextIO, source: str) -> Iterator[str]:
    header, size = "", 0
    for raw in iter(lambda: text.readline(_MOST_CHARACTERS + 1), ""):
        # Joining files leaves byte-order marks in the middle.
        line = raw.lstrip("\ufeff").lstrip()
        if line.startswith(">"):
            header, size = line[1:80], 0
        if (size := size + len(raw)) > _MOST_CHARACTERS:
            raise InputError(
                f"{source}: record {''.join(header.split()[:1])} has over {_MOST_CHARACTERS:,} "
                f"characters, and a protein may have {MAX_RESIDUES:,} residues."
            )
        if line and not line.startswith(";"):
            yield line


def fasta_entries(text: TextIO, source: str) -> Iterator[tuple[str, str]]:
    """Each header, and its letters without the spaces and numbers that lay them out."""
    for header, letters in SimpleFastaParser(_fasta_lines(text, source)):
        yield header.strip(), _LAYOUT.sub("", letters)


def header_id(header: str, source: str, number: int) -> str:
    """The id on a FASTA header line."""
    if not header:
        raise InputError(f"{source}: record {number} has no id after its '>'.")
    return header.split()[0]


def id_spellings(name: str) -> list[str]:
    """What other programs make of an id: itself, ProtTrans' form, and UniProt's accession."""
    accession = re.match(r"(?:sp|tr)\|([^|]+)\|", name)
    return [
        name,
        name.replace("/", "_").replace(".", "_"),
        *(accession.groups() if accession else ()),
    ]


def check_unique(ids: Iterable[str], source: str) -> None:
    seen: dict[str, int] = {}
    for number, name in enumerate(ids, 1):
        if seen.setdefault(name, number) != number:
            raise InputError(
                f"{source}: records {seen[name]} and {number} are both called {name}; ids must be "
                "unique here."
            )


def as_protein(
    record: SeqRecord, source: str, allow_nucleotides: bool = False, warn: bool = True
) -> Protein:
    """Check `record`, and drop its gaps and its final stop."""
    typed = str(record.seq) if record.seq is not None and record.seq.defined else ""
    residues = check_residues(
        typed,
        f"{source}: record {record.id}",
        id=record.id,
        allow_nucleotides=allow_nucleotides,
        tidy=True,
        warn=warn,
    )
    if residues.text != typed:
        record.seq = Seq(residues.text)
    return Protein(record, residues)


class SequenceFile:
    """A file that is checked whole when it is opened, and read again each time it is iterated."""

    def __init__(
        self,
        path: PathLike | TextSource,
        format: str | None = None,
        *,
        allow_nucleotides: bool = False,
        unique_ids: bool = True,
    ) -> None:
        self._source = path if isinstance(path, TextSource) else TextSource(path)
        self.name = self._source.name
        self._format, self._allow_nucleotides = format or self._recognise(), allow_nucleotides
        self.ids: list[str] = []
        self.residue_count = self.longest = 0
        for protein in self._proteins(warn=True):
            self.ids.append(protein.id)
            self.residue_count += len(protein.residues)
            self.longest = max(self.longest, len(protein.residues))
        if not self.ids:
            raise InputError(f"{self.name} holds no {self._format} records.")
        if unique_ids:
            check_unique(self.ids, self.name)

    def _recognise(self) -> str:
        line = self._source.first_line()
        for format, (_, start) in _FORMATS.items():
            if line.startswith(start):
                return format
        raise InputError(
            f"{self.name} is not FASTA, GenPept or UniProt: it begins {line[:30]!r}, where FASTA "
            "has a '>' and a name; fix that, or give --input-format."
        )

    def _records(self) -> Iterator[SeqRecord]:
        with self._source.open(f"in the {self._format} format") as text:
            if self._format == "fasta":
                for number, (header, letters) in enumerate(fasta_entries(text, self.name), 1):
                    name = header_id(header, self.name, number)
                    if not letters.isascii():
                        check_residues(letters, f"{self.name}: record {name}", tidy=True)
                    yield SeqRecord(Seq(letters), name, name, header)
            else:
                skip_blank_lines(text)
                yield from SeqIO.parse(
                    text.buffer if self._format == "uniprot-xml" else text,
                    _FORMATS[self._format][0],
                )

    def _proteins(self, warn: bool) -> Iterator[Protein]:
        return (
            as_protein(record, self.name, self._allow_nucleotides, warn)
            for record in self._records()
        )

    def __iter__(self) -> Iterator[Protein]:
        return self._proteins(warn=False)

    def __len__(self) -> int:
        return len(self.ids)

    def residues(self) -> Iterator[Residues]:
        return (protein.residues for protein in self)
