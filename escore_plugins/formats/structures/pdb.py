"""The PDB format. Biopython's parser does not say where in the text an atom came from."""

import re

from escore_plugins.formats.structures.chains import Atom, Parsed, Place

_B_FACTOR = 60, 66
# For each record, the columns where its two residues' chains and numbers start.
_SECONDARY = {"HELIX ": ("helix", (19, 21), (31, 33)), "SHEET ": ("strand", (21, 22), (32, 33))}


def _place(line: str, chain: int, number: int) -> Place:
    return line[chain].strip(), line[number : number + 4].strip(), line[number + 4].strip()


def _starts_again(previous: Place, place: Place) -> bool:
    """Whether the numbering goes back, as when two chains share a name."""
    return previous[1].isdigit() and place[1].isdigit() and int(place[1]) < int(previous[1])


def make_room(text: str) -> str:
    """Pad the atom lines that end before their B-factor."""
    return re.sub(r"(?m)^(?:ATOM  |HETATM)[^\r\n]*", lambda line: line[0].ljust(_B_FACTOR[1]), text)


def parse(text: str) -> Parsed:
    parsed, part = Parsed([], {}, []), 0
    ended: dict[str, Place] = {}
    for found in re.finditer(r"[^\r\n]+", text):
        line = found[0].ljust(80)
        if line.startswith(("ATOM  ", "HETATM")):
            place = _place(line, 21, 22)
            if line[0] == "A" and place[0] in ended:
                part += _starts_again(ended.pop(place[0]), place)
            chain = None if place[0] in ended else (part, place[0])
            span = found.start() + _B_FACTOR[0], found.start() + _B_FACTOR[1]
            position = line[30:38], line[38:46], line[46:54]
            parsed.atoms.append(
                Atom(chain, place, line[17:20].strip(), line[12:16].strip(), position, span)
            )
        elif line.startswith("TER") and parsed.atoms:
            ended[parsed.atoms[-1].place[0]] = parsed.atoms[-1].place
        elif line.startswith("MODEL"):
            part, ended = part + 1, {}
        elif line.startswith("SEQRES"):
            parsed.sequences.setdefault(line[11].strip(), []).extend(line[19:70].split())
        elif line[:6] in _SECONDARY:
            kind, first, last = _SECONDARY[line[:6]]
            parsed.secondary.append((kind, _place(line, *first), _place(line, *last)))
    return parsed
