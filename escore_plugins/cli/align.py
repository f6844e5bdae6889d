"""`escore align`."""

import itertools
import logging

import click

from escore_plugins.cli import options
from escore_plugins.cli.output import Command, text_output
from escore_plugins.errors import InputError

_GAP_SCORE = click.FloatRange(max=0)


@click.command(cls=Command)
@click.argument("a", type=options.INPUT)
@click.argument("b", type=options.INPUT, required=False)
@click.option(
    "--mode",
    type=click.Choice(["semiglobal", "global", "local"]),
    default="semiglobal",
    help="semiglobal leaves gaps at the ends free.",
)
@click.option(
    "--open",
    "gap_open",
    type=_GAP_SCORE,
    help="Score of a gap's first column.  [default: the scoring's]",
)
@click.option(
    "--extend",
    "gap_extend",
    type=_GAP_SCORE,
    help="Score of each further column.  [default: the scoring's]",
)
@click.option(
    "--shift",
    type=float,
    help="Added to every pair's score.  [default: 0, or in local mode the scoring's]",
)
@options.scoring
@options.confidence
@options.output_format("text", "fasta", "clustal", "tsv")
@options.output
@options.plot("the first pair's similarities and path")
@options.reading
@options.running
def align(
    a: str,
    b: str | None,
    mode: str,
    gap_open: float | None,
    gap_extend: float | None,
    shift: float | None,
    scoring: str | None,
    confidence: bool,
    format: str,
    output: str,
    plot: str | None,
    reading: options.Reading,
    running: options.Running,
) -> None:
    """Align each protein in A with each in B, or all the pairs in A."""
    from escore_plugins.alignment.method import BLOSUM_SCALE_WARNING, Method, on_blosum_scale
    from escore_plugins.alignment.pair import Pair, align_pair
    from escore_plugins.alignment.scoring import resolve_scoring
    from escore_plugins.core.affine import check_traceable
    from escore_plugins.core.threads import parallel_stream
    from escore_plugins.formats import alignment_writers, pairs, tables

    proteins = list(reading.open(a, unique_ids=False))
    count = len(proteins)
    if b is not None:
        proteins += reading.open(b, unique_ids=False)
    elif count < 2:
        raise InputError(f"{a} holds one sequence; give a second file to align it with.")
    lengths = [len(protein.residues) for protein in proteins]
    check_traceable(*((max(lengths[:count]), max(lengths[count:])) if b else sorted(lengths)[-2:]))
    if plot and len(proteins) > 2:
        logging.getLogger(__name__).warning("The picture shows only the first pair.")
    for name, value in ("--open", gap_open), ("--extend", gap_extend):
        if value and on_blosum_scale(value):
            logging.getLogger(__name__).warning("%s %g %s", name, value, BLOSUM_SCALE_WARNING)

    model = running.load()
    method = Method.for_mode(resolve_scoring(scoring, model), mode, gap_open, gap_extend, shift)
    provenance = options.announce(model, scoring=method.scoring.name)
    vectors = model.read([protein.residues for protein in proteins], method.scoring)

    def run(job: tuple[int, int]) -> tuple[Pair, str]:
        first, second = both = [proteins[index] for index in job]
        pair = align_pair(
            method,
            (first.residues.text, second.residues.text),
            vectors[job[0]],
            vectors[job[1]],
            confidence,
        )
        if format == "text":
            return pair, pairs.format_text(both, pair)
        if format == "tsv":
            return pair, tables.format_row(pairs.table_row(both, pair, provenance))
        if not len(pair.rows[0]):
            logging.getLogger(__name__).info(
                "%s and %s have no local alignment.", first.id, second.id
            )
            return pair, ""
        return pair, alignment_writers.WRITERS[format](pairs.as_rows(both, pair), provenance)

    jobs = (
        itertools.product(range(count), range(count, len(proteins)))
        if b
        else itertools.combinations(range(count), 2)
    )
    with text_output(output) as out:
        if format == "text":
            out.write(f"# {alignment_writers.describe(provenance)}, mode {mode}\n\n")
        elif format == "tsv":
            out.write(tables.format_row(pairs.TABLE_COLUMNS))
        first_pair = None
        for pair, text in parallel_stream(run, jobs):
            out.write(text)
            first_pair = first_pair or pair
    if plot and first_pair:
        from escore_plugins.formats.pictures.pair import draw_pair

        other = count if b else 1
        scores = method.scores(vectors[0], vectors[other])
        draw_pair(
            plot,
            [proteins[0].id, proteins[other].id],
            first_pair,
            scores,
            alignment_writers.describe(provenance),
        )
