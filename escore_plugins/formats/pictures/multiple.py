"""A multiple alignment, coloured by kind of residue, over its confidence."""

import math

import numpy as np
from matplotlib.colors import ListedColormap

from escore_plugins.alignment.rows import row_codes
from escore_plugins.files import PathLike
from escore_plugins.formats.alignments import AlignedRows
from escore_plugins.formats.pictures import picture, shorten

# Clustal's groups, in pale colours.
_GROUPS = {
    "-": "white",
    "AILMFWVC": "#a6c8f0",
    "KR": "#f4a08c",
    "DE": "#dba6e0",
    "NQST": "#a6e0a6",
    "G": "#f7c98c",
    "P": "#f0eb8c",
    "HY": "#8cdcdc",
}
_COLUMNS_A_BLOCK, _MOST_LETTERS, _MOST_NAMES, _MOST_PIXELS = 100, 12_000, 60, 2000


def draw_multiple(path: PathLike, alignment: AlignedRows, description: str) -> None:
    """In lettered blocks if it is small, else as one overview."""
    letters = row_codes([row.upper() for row in alignment.rows])
    count, width = letters.shape
    colours = np.full(256, len(_GROUPS), np.uint8)
    for number, group in enumerate(_GROUPS):
        colours[list(group.encode())] = number
    palette = ListedColormap([*_GROUPS.values(), "#dddddd"])
    lettered = (
        letters.size <= _MOST_LETTERS and count <= _MOST_NAMES and width <= 15 * _COLUMNS_A_BLOCK
    )
    step = math.ceil(width / math.ceil(width / _COLUMNS_A_BLOCK)) if lettered else width
    starts, height = range(0, width, step), 0.15 * min(count, _MOST_NAMES)

    with picture(path, 12, (height + 0.9) * len(starts) + 0.2, description) as figure:
        panels = figure.subplots(
            2 * len(starts), height_ratios=[height, 0.4] * len(starts)
        ).reshape(-1, 2)
        for start, (grid, track) in zip(starts, panels, strict=True):
            block = letters[:, start : start + step]
            edges = np.arange(block.shape[1] + 1) + start + 0.5
            shown = block[:: math.ceil(count / _MOST_PIXELS), :: math.ceil(step / _MOST_PIXELS)]
            grid.imshow(
                colours[shown],
                cmap=palette,
                vmin=0,
                vmax=len(_GROUPS),
                aspect="auto",
                interpolation="nearest",
                extent=(edges[0], edges[-1], count - 0.5, -0.5),
            )
            for (row, column), code in np.ndenumerate(block) if lettered else ():
                grid.text(
                    start + column + 1,
                    row,
                    chr(code),
                    ha="center",
                    va="center",
                    fontsize=7,
                    family="monospace",
                    in_layout=False,
                )
            names = [shorten(name, 28) for name in alignment.ids] if count <= _MOST_NAMES else []
            grid.set_yticks(range(len(names)), names, fontsize=7)
            grid.tick_params(length=0, labelbottom=False)
            grid.spines[:].set_visible(False)
            if alignment.confidence is not None:
                track.stairs(
                    np.nan_to_num(alignment.confidence[start : start + step]),
                    edges,
                    fill=True,
                    color="#555555",
                )
            track.set_ylabel("Confidence", rotation=0, ha="right", va="center", fontsize=7)
            track.set(ylim=(0, 1), yticks=[0, 1])
            track.tick_params(labelsize=7)
            for axes in grid, track:
                axes.set_xlim(edges[0], edges[0] + step)
