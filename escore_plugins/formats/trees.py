"""Trees from distances."""

import io
import re
from collections.abc import Sequence

from escore_plugins.core.arrays import Floats


def newick_tree(ids: Sequence[str], distances: Floats) -> str:
    """The neighbour-joining tree. Names are quoted where needed to read back exactly."""
    if len(ids) > 2:
        from skbio import DistanceMatrix
        from skbio.tree import nj

        # Numbered, since scikit-bio's writer turns spaces into underscores and so on.
        tree = nj(DistanceMatrix(distances, [f"@{number}" for number in range(len(ids))]))
        for node in tree.traverse(include_self=False):
            node.length = round(float(node.length), 6)
        text = tree.write(io.StringIO()).getvalue()
    else:
        tips = (f"@{number}:{distances[0, -1] / 2:.6g}" for number in range(len(ids)))
        text = f"({','.join(tips)});\n"
    return re.sub(r"@(\d+)", lambda found: _label(ids[int(found[1])]), text)


def _label(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9.|/-]+", name) else "'" + name.replace("'", "''") + "'"
