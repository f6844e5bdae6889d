"""Conservation on `SeqRecord`s."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from escore_plugins.biopython.records import SequenceLike, as_residues, refuse_single
from escore_plugins.conservation.head import HeadLike, resolve_head
from escore_plugins.conservation.predict import conservation_scores
from escore_plugins.conservation.sites import THRESHOLD, check_threshold
from escore_plugins.formats.conservation import Scored, annotated_copy
from escore_plugins.formats.sequences import Protein
from escore_plugins.models import DEFAULT_MODEL, ModelLike, load_model
from escore_plugins.models.cluster import on_cluster

if TYPE_CHECKING:
    from distributed import Client


def annotate_conservation_many(
    records: Iterable[SequenceLike],
    model: ModelLike = DEFAULT_MODEL,
    head: HeadLike = None,
    threshold: float = THRESHOLD,
    *,
    precision: str = "auto",
    trust_head: bool = False,
    allow_nucleotides: bool = False,
    client: "Client | None" = None,
) -> Iterator[SeqRecord]:
    """`annotate_conservation` of each record: lazily, in batches, and on any Dask `client`."""
    refuse_single(records)
    check_threshold(threshold)
    source = on_cluster(load_model(model, precision=precision), client)
    fitted = resolve_head(head, source, trust_head)

    def checked(number: int, record: SequenceLike) -> Protein:
        residues = as_residues(record, f"Sequence {number}", allow_nucleotides)
        return Protein(
            record if isinstance(record, SeqRecord) else SeqRecord(Seq(residues.text)), residues
        )

    proteins, again = itertools.tee(itertools.starmap(checked, enumerate(records, 1)))
    stream = conservation_scores(source, fitted, (each.residues for each in again))
    return (
        annotated_copy(Scored(*each), threshold, source.provenance(head=fitted.name))
        for each in zip(proteins, stream, strict=True)
    )


def annotate_conservation(
    record: SequenceLike,
    model: ModelLike = DEFAULT_MODEL,
    head: HeadLike = None,
    threshold: float = THRESHOLD,
    *,
    precision: str = "auto",
    trust_head: bool = False,
    allow_nucleotides: bool = False,
) -> SeqRecord:
    """A copy of `record`, with its predicted conservation.

    The copy has a score from 0 to 1 for each residue in `letter_annotations["conservation"]`,
    a `Site` feature for each residue over `threshold`, and a `Region` for each stretch whose
    running mean is. Features from an earlier call are replaced, and all else is kept.

    Parameters
    ----------
    head
        A file from `escore train conservation`, or a kibby `.npz`. By default, the shipped one.
    trust_head
        Whether to use a kibby head whose file is not named after the model.
    """
    (annotated,) = annotate_conservation_many(
        [record],
        model,
        head,
        threshold,
        precision=precision,
        trust_head=trust_head,
        allow_nucleotides=allow_nucleotides,
    )
    return annotated
