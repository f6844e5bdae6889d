"""Homology search."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from escore_plugins.alignment.scoring import ScoringLike
from escore_plugins.biopython.records import SequenceLike, all_residues
from escore_plugins.files import PathLike
from escore_plugins.models import DEFAULT_MODEL, ModelLike, load_model
from escore_plugins.models.cluster import on_cluster
from escore_plugins.search.hits import Hit
from escore_plugins.search.scan import MAX_HITS, Search

if TYPE_CHECKING:
    from distributed import Client


def search(
    queries: Iterable[SequenceLike],
    targets: Iterable[SequenceLike],
    model: ModelLike = DEFAULT_MODEL,
    scoring: ScoringLike = None,
    *,
    evalue: float | None = None,
    max_hits: int = MAX_HITS,
    exhaustive: bool = False,
    calibration: PathLike | None = None,
    precision: str = "auto",
    allow_nucleotides: bool = False,
    client: "Client | None" = None,
) -> list[Hit]:
    """The relatives of each query among `targets`, best first, as named tuples of BLAST's columns.

    Parameters
    ----------
    scoring
        By default the calibration's own. "cosine" or a file gives no prefilter and no E-values.
    evalue
        The largest to report; by default 1. A model with no calibration has no E-values.
    exhaustive
        Whether to align every pair, and not only those that pass the prefilter.
    calibration
        A file from `escore train search`. By default, the shipped one.
    """
    asked, known = (all_residues(side, allow_nucleotides) for side in (queries, targets))
    source = on_cluster(load_model(model, precision=precision), client)
    limits = dict(evalue=evalue, max_hits=max_hits, exhaustive=exhaustive)
    return Search.resolve(source, scoring, calibration, **limits).among(source, asked, known)
