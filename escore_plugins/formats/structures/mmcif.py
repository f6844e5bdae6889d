"""The mmCIF format."""

import io
import re
from collections.abc import Iterator

from Bio.PDB.MMCIF2Dict import MMCIF2Dict

from escore_plugins.formats.structures.chains import Atom, Parsed, Place

_HEADER = re.compile(r"(?m)^[ \t]*loop_\s+((?:_atom_site\.\S+\s+)+)")
_TOKEN = re.compile(r"""#[^\r\n]*|'([^\r\n]*?)'(?!\S)|"([^\r\n]*?)"(?!\S)|(\S+)""")
_UNSET = (".", "?")


def _rows(text: str, start: int, names: list[str]) -> Iterator[dict[str, re.Match[str]]]:
    """The rows of the atom table. Biopython's parser does not say where in the text a value is."""
    row: list[re.Match[str]] = []
    for token in _TOKEN.finditer(text, start):
        if token[0].startswith(("_", "loop_", "data_")):
            break
        if token.lastindex:
            row.append(token)
        if len(row) == len(names):
            yield dict(zip(names, row, strict=True))
            row = []
    if row:
        raise ValueError("its table of atoms ends in the middle of a row")


def _value(row: dict[str, re.Match[str]], *names: str) -> str:
    """The first of these columns that is set."""
    values = (row[name][row[name].lastindex or 0] for name in names if name in row)
    return next((value for value in values if value not in _UNSET), "")


def _places(table: dict[str, list[str]], category: str, end: str) -> Iterator[Place]:
    chains, numbers = (
        table.get(f"{category}.{end}_auth_{name}_id", []) for name in ("asym", "seq")
    )
    insertions = table.get(f"{category}.pdbx_{end}_PDB_ins_code", ["?"] * len(chains))
    return zip(
        chains, numbers, ("" if code in _UNSET else code for code in insertions), strict=False
    )


def parse(text: str) -> Parsed:
    header = _HEADER.search(text)
    if not header or "_atom_site.B_iso_or_equiv" not in header[1].split():
        raise ValueError("it has no table of atoms with B-factors")
    parsed, entities, end = Parsed([], {}, []), {}, header.end()
    rows = list(_rows(text, end, [name.removeprefix("_atom_site.") for name in header[1].split()]))
    # Ligands have no place in a sequence, but some programs give that to no atom.
    numbered = any(_value(row, "label_seq_id") for row in rows)
    for row in rows:
        place = (
            _value(row, "auth_asym_id", "label_asym_id"),
            _value(row, "auth_seq_id", "label_seq_id"),
            _value(row, "pdbx_PDB_ins_code"),
        )
        chain = None
        if _value(row, "label_seq_id") or not numbered:
            chain = _value(row, "pdbx_PDB_model_num"), place[0]
            entities[place[0]] = _value(row, "label_entity_id")
        names = (
            _value(row, "label_comp_id", "auth_comp_id"),
            _value(row, "label_atom_id", "auth_atom_id"),
        )
        position = tuple(_value(row, f"Cartn_{axis}") for axis in "xyz")
        parsed.atoms.append(Atom(chain, place, *names, position, row["B_iso_or_equiv"].span()))
        end = max(token.end() for token in row.values())

    table = MMCIF2Dict(io.StringIO((text[: header.start()] + text[end:]).lstrip(), newline=None))
    monomers = list(
        zip(
            *(table.get(f"_entity_poly_seq.{name}", []) for name in ("entity_id", "num", "mon_id")),
            strict=False,
        )
    )
    for name, entity in entities.items():
        parsed.sequences[name] = list(
            {number: monomer for own, number, monomer in monomers if own == entity}.values()
        )
    for category in "_struct_conf", "_struct_sheet_range":
        kinds = table.get(f"{category}.conf_type_id") or ["STRN"] * len(
            table.get(f"{category}.id", ())
        )
        for kind, first, last in zip(
            kinds, _places(table, category, "beg"), _places(table, category, "end"), strict=False
        ):
            if kind.startswith(("HELX", "STRN")) and "PP" not in kind:
                parsed.secondary.append(
                    ("helix" if kind.startswith("HELX") else "strand", first, last)
                )
    return parsed
