"""Pairwise alignments, for people and as table rows."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from escore_plugins.alignment.pair import Pair
from escore_plugins.formats.alignment_writers import LINE_WIDTH, confidence_marks
from escore_plugins.formats.alignments import AlignedRows
from escore_plugins.formats.sequences import Protein

TABLE_COLUMNS = (
    *(
        "id_a",
        "id_b",
        "score",
        "columns",
        "pairs",
        "identical",
        "start_a",
        "end_a",
        "start_b",
        "end_b",
    ),
    *("confidence", "aligned_a", "aligned_b", "model", "scoring", "precision"),
)


def _mean_confidence(pair: Pair) -> float:
    return (
        float(np.nanmean(pair.confidence))
        if pair.confidence is not None and len(pair.paired)
        else math.nan
    )


def table_row(
    proteins: Sequence[Protein], pair: Pair, provenance: Mapping[str, str]
) -> list[object]:
    return [
        *(protein.id for protein in proteins),
        f"{pair.score:.4f}",
        *(len(pair.rows[0]), len(pair.paired), len(pair.identical), *pair.spans[0], *pair.spans[1]),
        _mean_confidence(pair),
        *pair.rows,
        *provenance.values(),
    ]


def as_rows(proteins: Sequence[Protein], pair: Pair) -> AlignedRows:
    """The rows, with a note on the header of any that is only part of its sequence."""
    headers = [
        protein.header
        + ("" if span == (1, len(protein.residues)) else " [residues {}-{}]".format(*span))
        for protein, span in zip(proteins, pair.spans, strict=True)
    ]
    return AlignedRows([protein.id for protein in proteins], pair.rows, headers, pair.confidence)


def format_text(proteins: Sequence[Protein], pair: Pair) -> str:
    """The alignment in numbered blocks, under a summary."""
    lines = [f"{label}: {protein.header}" for label, protein in zip("AB", proteins, strict=True)]
    if not (width := len(pair.rows[0])):
        return "\n".join([*lines, "No local alignment.", "", ""])
    summary = (
        f"Score {pair.score:.3f}; {len(pair.paired)} pairs in {width} columns, "
        f"{len(pair.identical)} identical"
    )
    if not math.isnan(confidence := _mean_confidence(pair)):
        summary += f"; mean confidence {confidence:.2f}"
    lines += [summary, ""]

    marks = np.full(width, " ")
    marks[pair.paired], marks[pair.identical] = ".", "|"
    counts = pair.path[:, :1] + np.pad((pair.columns >= 0).cumsum(axis=1), ((0, 0), (1, 0)))
    digits = len(str(counts.max()))
    for start in range(0, width, LINE_WIDTH):
        stop = min(start + LINE_WIDTH, width)
        first, second = (
            f"{label} {min(count[start] + 1, count[stop]):>{digits}} {row[start:stop]} "
            f"{count[stop]}"
            for label, row, count in zip("AB", pair.rows, counts, strict=True)
        )
        indent = " " * (digits + 3)
        lines += [first, (indent + "".join(marks[start:stop])).rstrip(), second]
        if pair.confidence is not None:
            lines.append("P".ljust(len(indent)) + confidence_marks(pair.confidence[start:stop]))
        lines.append("")
    return "\n".join(lines) + "\n"
