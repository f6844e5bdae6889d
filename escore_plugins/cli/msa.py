"""`escore msa`."""

from itertools import count

import click

from escore_plugins.cli import options
from escore_plugins.cli.output import Command, OutputPath, text_output


@click.command(cls=Command)
@click.argument("source", metavar="IN", type=options.INPUT)
@options.scoring
@click.option(
    "--confidence",
    type=OutputPath(stream=False),
    help="Write each column's confidence here, as a table. Stockholm output always holds it.",
)
@options.output_format("fasta", "clustal", "stockholm", "a3m")
@options.output
@options.plot("the alignment and its confidence")
@options.reading
@options.running
def msa(
    source: str,
    scoring: str | None,
    confidence: str | None,
    format: str,
    output: str,
    plot: str | None,
    reading: options.Reading,
    running: options.Running,
) -> None:
    """Make a multiple alignment."""
    from escore_plugins.alignment.distance import check_count
    from escore_plugins.alignment.multiple import align_multiple
    from escore_plugins.alignment.rows import to_rows
    from escore_plugins.alignment.scoring import resolve_scoring
    from escore_plugins.formats.alignment_writers import WRITERS, describe
    from escore_plugins.formats.alignments import AlignedRows
    from escore_plugins.formats.tables import write_rows

    file = reading.open(source)
    check_count(len(file))
    proteins, model = list(file), running.load()
    resolved = resolve_scoring(scoring, model)
    provenance = options.announce(model, scoring=resolved.name)
    result = align_multiple(
        model,
        resolved,
        [each.residues for each in proteins],
        confidence=bool(confidence or plot or format == "stockholm"),
    )
    rows = to_rows([each.residues.text for each in proteins], result.columns)
    alignment = AlignedRows(file.ids, rows, [each.header for each in proteins], result.confidence)
    with text_output(output) as out:
        out.write(WRITERS[format](alignment, provenance))
    if confidence and result.confidence is not None:
        depths, values = (result.columns >= 0).sum(axis=0), result.confidence.round(3).tolist()
        with text_output(confidence) as out:
            write_rows(
                out,
                [
                    ("column", "residues", "confidence"),
                    *zip(count(1), depths, values, strict=False),
                ],
            )
    if plot:
        from escore_plugins.formats.pictures.multiple import draw_multiple

        draw_multiple(plot, alignment, describe(provenance))
