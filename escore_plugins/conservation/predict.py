"""Conservation from single sequences."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from escore_plugins import __version__
from escore_plugins.conservation import sites
from escore_plugins.conservation.head import Head
from escore_plugins.core.arrays import Floats
from escore_plugins.models import Model
from escore_plugins.residues import Residues

PROGRAM = "escore-plugins"
#: The `inference` qualifier of our features, in INSDC's vocabulary.
INFERENCE = f"ab initio prediction:{PROGRAM}:{__version__}"


class Feature(NamedTuple):
    """A conserved "Site" or "Region"."""

    kind: str
    start: int
    end: int
    score: float


def conservation_scores(
    model: Model, head: Head, sequences: Iterable[Residues], total: int | None = None
) -> Iterator[Floats]:
    """Each sequence's scores, lazily. They are rounded here, so that every output agrees."""
    return (
        values[:, 0].astype(np.float64).round(sites.DECIMALS)
        for values in model.stream(sequences, head, total)
    )


def conserved_features(sequence: Residues, scores: Floats, threshold: float) -> list[Feature]:
    """The regions, then the sites. A final stop is in neither."""
    scores = scores[: len(sequence.letters)]
    finders = ("Region", sites.regions), ("Site", sites.sites)
    return [
        Feature(kind, *stretch) for kind, find in finders for stretch in find(scores, threshold)
    ]


def is_ours(inference: str) -> bool:
    """Whether an `inference` qualifier names this package, in any version."""
    return f":{PROGRAM}:" in inference.replace(" ", "")
