"""Alignments as rows of text, and as arrays of residue indices."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from escore_plugins.core.arrays import Integers
from escore_plugins.errors import InputError
from escore_plugins.residues import GAP_CHARACTERS

_GAP_CODES = list(GAP_CHARACTERS.encode())


def codes(text: str) -> NDArray[np.uint8]:
    """The ASCII code of each character."""
    return np.frombuffer(text.encode("ascii", "replace"), np.uint8)


def row_codes(rows: Sequence[str]) -> NDArray[np.uint8]:
    """The (rows, columns) codes of an alignment."""
    if len(widths := {len(row) for row in rows}) != 1:
        raise InputError(
            f"The rows are not aligned: their lengths run from {min(widths, default=0)} to "
            f"{max(widths, default=0)}."
        )
    return codes("".join(rows)).reshape(len(rows), -1)


def to_columns(rows: Sequence[str]) -> Integers:
    """Each row's residue index in each column, with -1 for a gap."""
    present = ~np.isin(row_codes(rows), _GAP_CODES)
    return np.where(present, present.cumsum(axis=1) - 1, -1)


def to_rows(sequences: Sequence[str], columns: Integers) -> list[str]:
    """The inverse of `to_columns`."""
    return [
        codes(sequence + "-")[row].tobytes().decode()
        for sequence, row in zip(sequences, columns, strict=True)
    ]


def core_columns(rows: Sequence[str]) -> Integers:
    """`to_columns`, less the residues in lower case, which a reference does not vouch for.

    Where there is no upper case, case marks nothing and every residue counts.
    """
    columns = to_columns(rows)
    if "".join(rows).islower():
        return columns
    return np.where(row_codes(rows) < ord("a"), columns, -1)
