"""Files of aligned rows: FASTA, A3M, Clustal and Stockholm."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from Bio import AlignIO

from escore_plugins import __version__
from escore_plugins.core.arrays import Floats
from escore_plugins.errors import InputError
from escore_plugins.files import PathLike
from escore_plugins.formats.sequences import fasta_entries, header_id
from escore_plugins.formats.text import TextSource
from escore_plugins.residues import check_residues

LINE_WIDTH = 60

_CLUSTAL_WRITERS = ("CLUSTAL", "MUSCLE", "PROBCONS", "MSAPROBS", "Kalign", "Biopython")
# HH-suite puts these tracks in an A3M file as if they were sequences.
_A3M_TRACKS = ("ss_pred", "ss_conf", "ss_dssp", "sa_dssp", "aa_dssp", "aa_pred")
_INSERT = re.compile(r"([a-z.]*)")


@dataclass(frozen=True)
class AlignedRows:
    """Rows of one length, with their case and their gap characters as typed."""

    ids: Sequence[str]
    rows: Sequence[str]
    #: Whole FASTA header lines, where there are more than the ids.
    headers: Sequence[str] | None = None
    #: For each column, a probability or NaN.
    confidence: Floats | None = None
    name: str = ""


def _fill_a3m(rows: list[str]) -> list[str]:
    """A3M rows, with dots added so that their columns line up."""
    pieces = [re.split(r"([^a-z.])", row) for row in rows]
    widths = [max(map(len, column)) for column in zip(*pieces, strict=True)]
    return [
        "".join(piece.ljust(width, ".") for piece, width in zip(row, widths, strict=True))
        for row in pieces
    ]


def _entries(source: TextSource) -> Iterator[list[tuple[str, str]]]:
    line = source.first_line()
    format = (
        "stockholm"
        if line.startswith("# STOCKHOLM")
        else "clustal"
        if line.startswith(_CLUSTAL_WRITERS)
        else "fasta"
    )
    if format == "fasta" and not line.startswith((">", "#")):
        raise InputError(
            f"{source.name} is not aligned FASTA, A3M, Clustal or Stockholm: it begins "
            f"{line[:30]!r}."
        )
    with source.open(f"an alignment in the {format} format") as text:
        if format == "fasta":
            entries = [
                (header_id(header, source.name, number), row)
                for number, (header, row) in enumerate(fasta_entries(text), 1)
            ]
            yield [entry for entry in entries if entry[0] not in _A3M_TRACKS]
        else:
            tidy = "\n".join(line.rstrip() if line.strip() else "" for line in text).lstrip() + "\n"
            for alignment in AlignIO.parse(io.StringIO(tidy), format):
                yield [(record.id, str(record.seq)) for record in alignment]


def read_alignments(path: PathLike, fill: bool = True) -> Iterator[AlignedRows]:
    """Each alignment in a file. Without `fill`, A3M rows keep their own lengths."""
    source = TextSource(path)
    for number, entries in enumerate(_entries(source), 1):
        if not entries:
            raise InputError(f"{source.name} holds no sequences.")
        ids, rows = [name for name, _ in entries], [row for _, row in entries]
        for name, row in entries:
            check_residues(
                row, f"{source.name}: record {name}", tidy=True, allow_nucleotides=True, warn=False
            )
        if odd := [index for index, row in enumerate(rows) if len(row) != len(rows[0])]:
            if len(widths := {len(_INSERT.sub("", row)) for row in rows}) > 1 or widths == {0}:
                raise InputError(
                    f"{source.name} is not aligned: record {ids[odd[0]]} has {len(rows[odd[0]])} "
                    "columns, "
                    f"and {ids[0]} has {len(rows[0])}."
                )
            rows = _fill_a3m(rows) if fill else rows
        yield AlignedRows(ids, rows, name=source.name if number == 1 else f"{source.name}#{number}")


def read_alignment(path: PathLike, fill: bool = True) -> AlignedRows:
    """The one alignment in a file."""
    alignments = list(read_alignments(path, fill))
    if len(alignments) != 1:
        raise InputError(f"{path} holds {len(alignments)} alignments, where one is needed.")
    return alignments[0]


def files_in(paths: Sequence[PathLike]) -> list[PathLike]:
    """`paths`, with each folder replaced by its visible files."""
    files: list[PathLike] = []
    for path in paths:
        if not Path(path).is_dir():
            files.append(path)
        elif found := sorted(
            each
            for each in Path(path).iterdir()
            if each.is_file() and not each.name.startswith(".")
        ):
            files += found
        else:
            raise InputError(f"The folder {path} holds no files.")
    return files


def confidence_marks(confidence: Floats) -> str:
    """HMMER's marks: tenths as a digit, `*` for 0.95 or more, and `.` where there is no value."""
    tenths = np.nan_to_num(confidence * 10 + 0.5, nan=11).astype(int)
    return "".join("0123456789*."[tenth] for tenth in tenths)


def describe(provenance: Mapping[str, str]) -> str:
    """The program and its settings, on one line."""
    settings = ", ".join(f"{key} {value}" for key, value in provenance.items())
    return " ".join(f"escore-plugins {__version__}, {settings}".split())


def format_fasta(alignment: AlignedRows, provenance: Mapping[str, str]) -> str:
    lines = []
    for header, row in zip(alignment.headers or alignment.ids, alignment.rows, strict=True):
        lines += [
            f">{header}",
            *(row[start : start + LINE_WIDTH] for start in range(0, len(row), LINE_WIDTH)),
        ]
    return "\n".join(lines) + "\n"


def format_a3m(alignment: AlignedRows, provenance: Mapping[str, str]) -> str:
    """The first row's residues are the columns, as HH-suite and AlphaFold expect."""
    inserted = [letter == "-" for letter in alignment.rows[0]]
    lines = []
    for header, row in zip(alignment.headers or alignment.ids, alignment.rows, strict=True):
        letters = (
            letter.lower().strip("-") if insert else letter.upper()
            for letter, insert in zip(row.replace("*", "X"), inserted, strict=True)
        )
        lines += [f">{header}", "".join(letters)]
    return "\n".join(lines) + "\n"


def format_clustal(alignment: AlignedRows, provenance: Mapping[str, str]) -> str:
    """Written here because Biopython's writers cut long ids."""
    margin = max(map(len, alignment.ids)) + 6
    columns = zip(*(row.upper() for row in alignment.rows), strict=True)
    identical = "".join("*" if len(set(column)) == 1 else " " for column in columns)
    lines = [f"CLUSTAL format alignment by {describe(provenance)}", "", ""]
    for start in range(0, len(identical), LINE_WIDTH):
        for name, row in zip([*alignment.ids, ""], [*alignment.rows, identical], strict=True):
            lines.append(name.ljust(margin) + row[start : start + LINE_WIDTH])
        lines.append("")
    return "\n".join(lines) + "\n"


def format_stockholm(alignment: AlignedRows, provenance: Mapping[str, str]) -> str:
    # An id that began with either of these would be read as mark-up.
    ids = [
        re.sub(r"^(#|//|%)", lambda found: f"%{ord(found[0][0]):02X}{found[0][1:]}", name)
        for name in alignment.ids
    ]
    lines = ["# STOCKHOLM 1.0", f"#=GF CC {describe(provenance)}"]
    for name, header in zip(ids, alignment.headers or (), strict=False):
        lines += [f"#=GS {name} DE {text}" for text in header.split(maxsplit=1)[1:]]
    rows = list(zip(ids, alignment.rows, strict=True))
    if alignment.confidence is not None:
        rows.append(("#=GC PP_cons", confidence_marks(alignment.confidence)))
    margin = max(len(name) for name, _ in rows) + 1
    return "\n".join([*lines, *(name.ljust(margin) + row for name, row in rows), "//"]) + "\n"


WRITERS = {
    "fasta": format_fasta,
    "clustal": format_clustal,
    "stockholm": format_stockholm,
    "a3m": format_a3m,
}
