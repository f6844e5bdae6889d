"""One run of `escore conserve`: gathering its inputs, and sending the scores to its outputs."""

import contextlib
import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from escore_plugins.cli import options
from escore_plugins.cli.output import check_outputs, text_output
from escore_plugins.conservation.divergence import AlignmentScores
from escore_plugins.conservation.head import resolve_head
from escore_plugins.conservation.predict import conservation_scores
from escore_plugins.conservation.sites import check_threshold
from escore_plugins.core.arrays import Floats
from escore_plugins.errors import EScoreError, InputError
from escore_plugins.formats.alignment_writers import describe
from escore_plugins.formats.alignments import read_alignment
from escore_plugins.formats.conservation import ConservationWriter, Scored
from escore_plugins.formats.landmarks import Landmark, read_gff, record_landmarks
from escore_plugins.formats.sequences import Protein, SequenceFile, id_spellings
from escore_plugins.formats.structures import Match, Structure, looks_like_structure, read_structure
from escore_plugins.formats.text import TextSource

_MOST_PLOTTED = 12

_log = logging.getLogger(__name__)


class _Colouring(NamedTuple):
    structure: Structure
    matches: list[Match]
    path: str | None


@dataclass
class ConservationRun:
    """The command's options."""

    source: str | None
    head: str | None
    trust_head: bool
    threshold: float
    msa: Sequence[str]
    gff: str | None
    structure: str | None
    structure_output: str | None
    uniprot: Sequence[str]
    folder: str
    format: str
    output: str
    also_genpept: str | None
    also_gff3: str | None
    plot: str | None
    reading: options.Reading
    running: options.Running

    def __post_init__(self) -> None:
        self._colourings: list[_Colouring] = []
        #: Each picture's path, and the proteins in it.
        self._pictures: dict[str, Sequence[int]] = {}
        self._failures: list[str] = []

    def _default_path(self, stem: str, extension: str) -> str:
        path = str(Path(self.folder, f"{stem}.conservation.{extension}"))
        check_outputs(click.get_current_context(), path)
        Path(self.folder).mkdir(parents=True, exist_ok=True)
        return path

    def _fail(self, accession: str, error: EScoreError) -> None:
        _log.error("%s: %s", accession, error)
        self._failures.append(accession)

    def _fetch(self) -> list[Protein]:
        from escore_plugins.formats.uniprot import fetch_protein, fetch_structure

        proteins: list[Protein] = []
        for accession in self.uniprot:
            try:
                protein = fetch_protein(accession)
                if any(protein.id == each.id for each in proteins):
                    continue
                proteins.append(protein)
                if not self.plot:
                    self._pictures[self._default_path(protein.id, "png")] = [len(proteins) - 1]
                if self.structure:
                    continue
                if model := fetch_structure(protein):
                    matches = [
                        each._replace(protein=len(proteins) - 1)
                        for each in model.match([protein.residues.letters])
                    ]
                    self._colourings.append(
                        _Colouring(
                            model,
                            matches,
                            self.structure_output or self._default_path(protein.id, "cif"),
                        )
                    )
                else:
                    _log.warning("AlphaFold DB has no model of %s.", protein.id)
            except EScoreError as error:
                self._fail(accession, error)
        if not proteins:
            raise EScoreError("No entry could be fetched.")
        return proteins

    def _proteins(self) -> list[Protein] | SequenceFile:
        if (self.source and self.uniprot) or not (self.source or self.uniprot or self.structure):
            raise click.UsageError("Give either a file or --uniprot.")
        if self.structure_output and not self.structure and len(self.uniprot) > 1:
            raise click.UsageError(
                "--structure-output names one file; with several accessions, use --folder."
            )
        structure = read_structure(TextSource(self.structure)) if self.structure else None
        proteins: list[Protein] | SequenceFile
        if self.uniprot:
            proteins = self._fetch()
        elif self.source is None:
            assert structure
            proteins = structure.proteins()
        elif (
            looks_like_structure((source := TextSource(self.source)).first_line())
            and not self.reading.input_format
        ):
            own = read_structure(source)
            proteins, structure = own.proteins(), structure or own
        else:
            proteins = self.reading.open(source)

        if structure:
            matches = structure.match([each.residues.letters for each in proteins])
            path = self.structure_output or (
                self.structure and self._default_path(structure.stem, structure.format)
            )
            self._colourings.append(_Colouring(structure, matches, path))
        elif self.structure_output and not self.uniprot:
            raise click.UsageError("--structure-output needs a structure.")
        if self.plot:
            if len(proteins) > _MOST_PLOTTED:
                _log.warning("The picture shows only the first %d proteins.", _MOST_PLOTTED)
            self._pictures[self.plot] = range(min(len(proteins), _MOST_PLOTTED))
        return proteins

    def _from_alignments(self, proteins: list[Protein] | SequenceFile) -> dict[int, Floats]:
        found: dict[int, Floats] = {}
        for path in self.msa:
            alignment, used = AlignmentScores(read_alignment(path, fill=False).rows), False
            for index, protein in enumerate(proteins):
                if not np.isnan(values := alignment.along(protein.residues.letters)).all():
                    found[index], used = np.fmax(values, found.get(index, values)), True
            if not used:
                raise InputError(f"No row of {path} is the same protein as a sequence given.")
            _log.info("The scores from %s rest on %d rows.", path, alignment.depth)
        return found

    def _gff_landmarks(self, proteins: list[Protein] | SequenceFile) -> dict[int, list[Landmark]]:
        if not self.gff:
            return {}
        features = read_gff(self.gff)
        found = {
            index: features[name]
            for index, each in enumerate(proteins)
            for name in id_spellings(each.id)[::-1]
            if name in features
        }
        if not found:
            raise InputError(
                f"{self.gff} describes {', '.join(list(features)[:3]) or 'nothing'}, and no "
                "sequence given has that id."
            )
        return found

    def run(self) -> None:
        check_threshold(self.threshold)
        proteins = self._proteins()
        from_alignments, landmarks = self._from_alignments(proteins), self._gff_landmarks(proteins)
        model = self.running.load(each.residues for each in proteins)
        head = resolve_head(self.head, model, self.trust_head)
        provenance = options.announce(model, head=head.name)

        wanted = {index for indices in self._pictures.values() for index in indices}
        wanted |= {match.protein for each in self._colourings for match in each.matches}
        kept: dict[int, Scored] = {}

        total = proteins.residue_count if isinstance(proteins, SequenceFile) else None
        ours, theirs = itertools.tee(proteins)
        stream = conservation_scores(model, head, (each.residues for each in theirs), total)
        outputs = (
            (self.output, self.format),
            (self.also_genpept, "genpept"),
            (self.also_gff3, "gff3"),
        )
        with contextlib.ExitStack() as files:
            writers = [
                ConservationWriter(
                    files.enter_context(text_output(path)), format, self.threshold, provenance
                )
                for path, format in outputs
                if path
            ]
            for index, (protein, scores) in enumerate(zip(ours, stream, strict=True)):
                beside = (
                    from_alignments.get(index, np.full(len(scores), np.nan)) if self.msa else None
                )
                scored = Scored(protein, scores, beside)
                if index in wanted:
                    kept[index] = scored
                for writer in writers:
                    writer.write(scored)
        for structure, matches, path in self._colourings:
            if path:
                with text_output(path) as out:
                    out.write(
                        structure.coloured(
                            matches, {index: each.scores for index, each in kept.items()}
                        )
                    )
                _log.info("Wrote %s.", path)
        for path, indices in self._pictures.items():
            from escore_plugins.formats.pictures.conservation import draw_conservation

            tracks = [
                (kept[index], self._landmarks(index, kept[index].protein, landmarks.get(index, [])))
                for index in indices
            ]
            draw_conservation(path, tracks, self.threshold, describe(provenance))
            _log.info("Wrote %s.", path)
        if self._failures:
            raise EScoreError(f"The results are incomplete for {', '.join(self._failures)}.")

    def _landmarks(self, index: int, protein: Protein, from_gff: list[Landmark]) -> list[Landmark]:
        """A structure's helices and strands take the place of any others."""
        marks = [*record_landmarks(protein.record), *from_gff]
        observed = [
            mark
            for each in self._colourings
            for mark in each.structure.landmarks(each.matches, index)
        ]
        return [
            mark for mark in marks if not (observed and mark.kind in ("helix", "strand"))
        ] + observed
