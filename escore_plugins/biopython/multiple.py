"""Multiple alignment."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from Bio.Align import Alignment

from escore_plugins.alignment.multiple import align_multiple
from escore_plugins.alignment.scoring import ScoringLike, resolve_scoring
from escore_plugins.biopython.records import SequenceLike, all_residues, refuse_single
from escore_plugins.core.paths import columns_path
from escore_plugins.models import DEFAULT_MODEL, ModelLike, load_model
from escore_plugins.models.cluster import on_cluster

if TYPE_CHECKING:
    from distributed import Client


def multi_align(
    records: Iterable[SequenceLike],
    model: ModelLike = DEFAULT_MODEL,
    scoring: ScoringLike = None,
    *,
    confidence: bool = False,
    precision: str = "auto",
    allow_nucleotides: bool = False,
    client: "Client | None" = None,
) -> Alignment:
    """A multiple alignment of `records`, in their order.

    With `confidence`, `column_annotations["confidence"]` is the mean probability that a column's
    pairs are right. The other arguments are those of `EScoreAligner`; a `client` embeds.
    """
    refuse_single(records)
    sequences, source = list(records), on_cluster(load_model(model, precision=precision), client)
    checked = all_residues(sequences, allow_nucleotides)
    resolved = resolve_scoring(scoring, source)
    result = align_multiple(source, resolved, checked, confidence=confidence)
    alignment = Alignment(sequences, columns_path(result.columns))
    vars(alignment).update(source.provenance(scoring=resolved.name))
    if result.confidence is not None:
        alignment.column_annotations = {"confidence": result.confidence.tolist()}
    return alignment
