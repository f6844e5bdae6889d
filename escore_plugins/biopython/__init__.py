"""E-scores and conservation for Biopython."""

from escore_plugins.biopython.aligner import EScoreAligner

__all__ = ["EScoreAligner"]
