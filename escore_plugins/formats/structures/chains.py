"""What both structure formats are read into."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from Bio.Data.PDBData import protein_letters_3to1, protein_letters_3to1_extended

_LONGEST_STEP = 4.3  # Angstroms between the alpha carbons of bonded residues.
# Simulation programs name histidine and cysteine by their states.
_LETTERS = protein_letters_3to1_extended | {"SEC": "U", "PYL": "O", "CYX": "C"}
_LETTERS |= dict.fromkeys(("HID", "HIE", "HIP", "HSD", "HSE", "HSP"), "H")

#: The author's chain, residue number and insertion code.
Place = tuple[str, str, str]


class Atom(NamedTuple):
    #: Which chain it is in, or None for a ligand. Every model's chains are distinct.
    chain: object
    place: Place
    residue_name: str
    name: str
    position: tuple[str, ...]
    #: Where its B-factor is in the file's text.
    span: tuple[int, int]


class Parsed(NamedTuple):
    atoms: list[Atom]
    #: Each chain's whole sequence as residue names, where the file gives it.
    sequences: dict[str, list[str]]
    #: "helix" or "strand", with its first and last residue.
    secondary: list[tuple[str, Place, Place]]


def one_letter(residue_name: str) -> str:
    """A modified residue is its parent, and an unknown one is X."""
    letter: str = _LETTERS.get(residue_name, "X")
    return letter


@dataclass
class Chain:
    """The amino acids that have coordinates."""

    name: str
    residues: list[list[Atom]] = field(default_factory=list)

    @property
    def pieces(self) -> tuple[str, ...]:
        """The sequence, cut wherever the backbone is broken."""
        pieces: list[str] = []
        previous = None
        for atoms in self.residues:
            alpha = next(
                (list(map(float, atom.position)) for atom in atoms if atom.name == "CA"), None
            )
            if not pieces or (alpha and previous and math.dist(alpha, previous) > _LONGEST_STEP):
                pieces.append("")
            pieces[-1] += one_letter(atoms[0].residue_name)
            previous = alpha
        return tuple(pieces)


def protein_chains(atoms: Iterable[Atom]) -> list[Chain]:
    chains: dict[object, Chain] = {}
    for (key, place), group in itertools.groupby(atoms, lambda atom: (atom.chain, atom.place)):
        residue = list(group)
        names = {atom.name for atom in residue}
        is_amino_acid = (
            residue[0].residue_name in protein_letters_3to1
            or names >= {"N", "CA", "C"}
            or (names == {"CA"} and one_letter(residue[0].residue_name) != "X")
        )
        if key is not None and is_amino_acid:
            residues = chains.setdefault(key, Chain(place[0])).residues
            # Some programs list a stretch's alternative locations after it.
            if earlier := [each for each in residues[-12:] if each[0].place == place]:
                earlier[0] += residue
            else:
                residues.append(residue)
    return list(chains.values())
