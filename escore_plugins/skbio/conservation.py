"""Conservation on `Protein`s."""

import copy

from skbio import Protein
from skbio import Sequence as AnySequence

from escore_plugins.conservation.head import HeadLike, resolve_head
from escore_plugins.conservation.predict import (
    INFERENCE,
    PROGRAM,
    conservation_scores,
    conserved_features,
    is_ours,
)
from escore_plugins.conservation.sites import THRESHOLD, check_threshold
from escore_plugins.models import ModelLike
from escore_plugins.skbio.sequences import ProteinLike, prepare


def annotate_conservation(
    protein: ProteinLike,
    model: ModelLike | None = None,
    head: HeadLike = None,
    threshold: float = THRESHOLD,
    *,
    precision: str = "auto",
    trust_head: bool = False,
    allow_nucleotides: bool = False,
) -> Protein:
    """A copy of `protein`, with its predicted conservation.

    The scores are in `positional_metadata["conservation"]`, and each conserved "Site" and
    "Region" is in `interval_metadata`. The arguments are those of the Biopython function.
    """
    check_threshold(threshold)
    source, (residues,) = prepare([protein], model, precision, allow_nucleotides)
    fitted = resolve_head(head, source, trust_head)
    (scores,) = conservation_scores(source, fitted, [residues])

    annotated = (
        copy.deepcopy(protein)
        if isinstance(protein, AnySequence)
        else Protein(residues.text.upper())
    )
    annotated.metadata[PROGRAM] = source.provenance(head=fitted.name)
    annotated.positional_metadata["conservation"] = scores
    intervals = annotated.interval_metadata
    intervals.drop(
        [
            each
            for each in intervals.query(metadata={})
            if is_ours(str(each.metadata.get("inference", "")))
        ]
    )
    for kind, start, end, score in conserved_features(residues, scores, threshold):
        intervals.add(
            [(start, end)],
            metadata={
                "type": kind,
                "source": PROGRAM,
                "score": round(score, 4),
                "inference": INFERENCE,
            },
        )
    return annotated
