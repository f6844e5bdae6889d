"""E-scores and conservation for Biopython."""

from escore_plugins.biopython.aligner import EScoreAligner
from escore_plugins.biopython.conservation import annotate_conservation, annotate_conservation_many
from escore_plugins.biopython.distance import (
    alignment_distance,
    compare_alignments,
    distance_matrix,
)
from escore_plugins.biopython.multiple import multi_align
from escore_plugins.biopython.search import search

__all__ = [
    "EScoreAligner",
    "alignment_distance",
    "annotate_conservation",
    "annotate_conservation_many",
    "compare_alignments",
    "distance_matrix",
    "multi_align",
    "search",
]
