"""Families whose true alignment and conservation are known, since they are simulated."""

import numpy as np

from escore_plugins.residues import AMINO_ACIDS

CONSERVED = "GPWCD"


def mutated_family(ancestor, rows, seed, rate=0.4):
    """Aligned descendants, each with one deletion. The `CONSERVED` letters seldom change."""
    random, letters = np.random.default_rng(seed), np.array(list(ancestor))
    family = {}
    for number in range(rows):
        changes = random.random(len(letters)) < np.where(
            np.isin(letters, list(CONSERVED)), rate / 4, rate
        )
        row = np.where(changes, random.choice(list(AMINO_ACIDS), len(letters)), letters)
        start = random.integers(len(row) - 5)
        row[start : start + random.integers(1, 5)] = "-"
        family[f"s{seed}_{number}"] = "".join(row)
    return family
