"""The E-score distance between proteins."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from escore_plugins.alignment.many import score_sequences
from escore_plugins.alignment.method import Method
from escore_plugins.alignment.scoring import Scoring
from escore_plugins.core.arrays import Floats, Integers
from escore_plugins.errors import InputError
from escore_plugins.models import Model
from escore_plugins.residues import Residues

if TYPE_CHECKING:
    from distributed import Client

MAX_SEQUENCES = 20_000


def check_count(count: int) -> None:
    if count > MAX_SEQUENCES:
        raise InputError(
            f"{count:,} sequences are over the limit of {MAX_SEQUENCES:,}; cluster them first."
        )


def from_scores(scores: Floats, lengths: Integers) -> Floats:
    """1 - score / shorter length, in place. A residue can score at most 1."""
    for row, length in zip(scores, lengths, strict=True):
        np.clip(1 - row / np.minimum(length, lengths), 0, 1, out=row)
    np.fill_diagonal(scores, 0)
    return scores


def distances(
    model: Model, scoring: Scoring, sequences: Sequence[Residues], client: "Client | None" = None
) -> Floats:
    """The square matrix: exactly symmetric, exactly 0 between equal sequences, and at most 1."""
    check_count(len(sequences))
    model.check(sequences)
    # Sorted, so that rounding does not depend on the order of the input.
    distinct = sorted({each.letters: each.without_stop() for each in sequences}.items())
    unique = [each for _, each in distinct]
    table = from_scores(
        score_sequences(model, Method.for_mode(scoring), unique, client=client),
        np.array([len(each) for each in unique]),
    )
    place = {letters: index for index, (letters, _) in enumerate(distinct)}
    order = [place[each.letters] for each in sequences]
    return table[np.ix_(order, order)]
