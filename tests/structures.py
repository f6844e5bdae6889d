"""Small structures with the awkward parts of real ones."""

import io

from Bio.PDB import MMCIFIO, PDBParser
from Bio.SeqUtils import seq3


def chain_lines(chain, sequence, present, first_number=1):
    """PDB lines for the residues `present`. M is selenomethionine, W has two locations, and each
    tenth residue has an insertion code. The x coordinate is 3.8 times the index."""
    lines, number = [], first_number - 1
    for index in present:
        inserted = index % 10 == 9
        number += not inserted
        letter = sequence[index]
        record, name = ("HETATM", "MSE") if letter == "M" else ("ATOM  ", seq3(letter).upper())
        for atom in "N", "CA", "C":
            for location in "AB" if letter == "W" else " ":
                lines.append(
                    f"{record}    1  {atom:<3}{location}{name} "
                    f"{chain}{number:4}{'A' if inserted else ' '}   "
                    f"{3.8 * index:8.3f}   0.000   0.000  0.50 77.77           {atom[0]}"
                )
    return [*lines, "TER"]


def ligand_lines(chain):
    atoms = [("GLU", 900, "N"), ("GLU", 900, "CA"), ("GLU", 900, "C"), ("HOH", 901, "O")]
    return [
        f"HETATM    1  {atom:<3} {name} {chain}{number:4}     -99.000   0.000   0.000  1.00 77.77 "
        f"          {atom[0]}"
        for name, number, atom in atoms
    ]


def as_mmcif(pdb_text):
    writer, out = MMCIFIO(), io.StringIO()
    writer.set_structure(PDBParser(QUIET=True).get_structure("made", io.StringIO(pdb_text)))
    writer.save(out)
    # Biopython numbers no HETATM within a chain, as the archive does for modified residues.
    rows = [line.split() for line in out.getvalue().splitlines()]
    for row in rows:
        if row[5:6] == ["MSE"]:
            row[8] = "1"
    return "\n".join(map(" ".join, rows)) + "\n_note.text\n;kept  as\nit is\n;\n"
