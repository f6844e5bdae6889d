"""Sending the scores of `escore conserve` to its tables, structures and pictures."""

import contextlib
import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from escore_plugins.cli.conservation_inputs import Inputs
from escore_plugins.cli.output import text_output
from escore_plugins.conservation.head import Head
from escore_plugins.conservation.predict import conservation_scores
from escore_plugins.formats.alignment_writers import describe
from escore_plugins.formats.conservation import ConservationWriter, Scored
from escore_plugins.formats.landmarks import Landmark, record_landmarks
from escore_plugins.formats.sequences import SequenceFile
from escore_plugins.models import Model

_log = logging.getLogger(__name__)


def score(inputs: Inputs, model: Model, head: Head) -> Iterator[Scored]:
    """Each protein with its scores, lazily."""
    total = inputs.proteins.residue_count if isinstance(inputs.proteins, SequenceFile) else None
    ours, theirs = itertools.tee(inputs.proteins)
    stream = conservation_scores(model, head, (each.residues for each in theirs), total)
    for index, (protein, scores) in enumerate(zip(ours, stream, strict=True)):
        beside = None
        if inputs.from_alignments:
            beside = inputs.from_alignments.get(index, np.full(len(scores), np.nan))
        yield Scored(protein, scores, beside)


def _landmarks(inputs: Inputs, index: int, scored: Scored) -> list[Landmark]:
    """A structure's helices and strands take the place of any others."""
    marks = [*record_landmarks(scored.protein.record), *inputs.landmarks.get(index, ())]
    seen = [
        mark for each in inputs.colourings for mark in each.structure.landmarks(each.matches, index)
    ]
    return [mark for mark in marks if not (seen and mark.kind in ("helix", "strand"))] + seen


def write(
    inputs: Inputs,
    results: Iterable[Scored],
    tables: Sequence[tuple[str, str]],
    threshold: float,
    provenance: Mapping[str, str],
) -> None:
    """Stream `results` to each path and format in `tables`; then colour, then draw."""
    wanted = {index for indices in inputs.pictures.values() for index in indices}
    wanted |= {match.protein for each in inputs.colourings for match in each.matches}
    kept: dict[int, Scored] = {}
    with contextlib.ExitStack() as files:
        writers = [
            ConservationWriter(
                files.enter_context(text_output(path)), format, threshold, provenance
            )
            for path, format in tables
        ]
        for index, scored in enumerate(results):
            if index in wanted:
                kept[index] = scored
            for writer in writers:
                writer.write(scored)

    scores = {index: each.scores for index, each in kept.items()}
    for structure, matches, path in inputs.colourings:
        if path:
            with text_output(path) as out:
                out.write(structure.coloured(matches, scores))
            _log.info("Wrote %s.", path)
    for path, indices in inputs.pictures.items():
        from escore_plugins.formats.pictures.conservation import draw_conservation

        tracks = [(kept[index], _landmarks(inputs, index, kept[index])) for index in indices]
        draw_conservation(path, tracks, threshold, describe(provenance))
        _log.info("Wrote %s.", path)
