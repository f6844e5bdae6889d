"""Homology search."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd

from escore_plugins.alignment.scoring import ScoringLike
from escore_plugins.files import PathLike
from escore_plugins.models import ModelLike
from escore_plugins.models.cluster import on_cluster
from escore_plugins.search.hits import Hit
from escore_plugins.search.scan import MAX_HITS, Search
from escore_plugins.skbio.sequences import ProteinLike, as_list, own_id, prepare

if TYPE_CHECKING:
    from distributed import Client


def search(
    queries: Iterable[ProteinLike],
    targets: Iterable[ProteinLike],
    *,
    model: ModelLike | None = None,
    scoring: ScoringLike = None,
    evalue: float | None = None,
    max_hits: int = MAX_HITS,
    exhaustive: bool = False,
    calibration: PathLike | None = None,
    precision: str = "auto",
    allow_nucleotides: bool = False,
    client: "Client | None" = None,
) -> pd.DataFrame:
    """The relatives of each query among `targets`, as the table of scikit-bio's `blast+6` reader.

    The arguments are those of the Biopython function.
    """
    asked, known = as_list(queries), as_list(targets)
    source, checked = prepare([*asked, *known], model, precision, allow_nucleotides)
    source = on_cluster(source, client)
    limits = dict(evalue=evalue, max_hits=max_hits, exhaustive=exhaustive)
    settings = Search.resolve(source, scoring, calibration, **limits)
    hits = settings.among(source, checked[: len(asked)], checked[len(asked) :])
    table = pd.DataFrame(hits, columns=Hit._fields)
    # Given embeddings are looked up under names of our own.
    sides = ("qseqid", asked, checked), ("sseqid", known, checked[len(asked) :])
    for column, proteins, residues in sides:
        pairs = enumerate(zip(proteins, residues, strict=False))
        names = {ours.id or str(i): own_id(theirs) or str(i) for i, (theirs, ours) in pairs}
        table[column] = table[column].map(names)
    table.attrs = source.provenance(scoring=settings.method.scoring.name)
    return table
