"""`escore search`."""

import dataclasses
import logging

import click

from escore_plugins.cli import options
from escore_plugins.cli.output import Command, text_output
from escore_plugins.errors import InputError


@click.command(cls=Command)
@click.argument("queries", type=options.INPUT)
@click.argument("targets", type=options.INPUT)
@click.option(
    "--evalue", type=click.FloatRange(0), help="The largest E-value to report.  [default: 1]"
)
@click.option(
    "--max-hits", type=click.IntRange(1), default=500, help="The most hits for each query."
)
@click.option("--exhaustive", is_flag=True, help="Align every pair, with no prefilter.")
@options.scoring
@click.option(
    "--calibration",
    type=options.INPUT,
    help="A file from `escore train search`.  [default: the shipped one]",
)
@click.option(
    "--query-embeddings",
    type=click.Path(exists=True),
    help="The queries' stored vectors, if --embeddings lacks them.",
)
@options.output
@options.reading
@options.running
def search(
    queries: str,
    targets: str,
    evalue: float | None,
    max_hits: int,
    exhaustive: bool,
    scoring: str | None,
    calibration: str | None,
    query_embeddings: str | None,
    output: str,
    reading: options.Reading,
    running: options.Running,
) -> None:
    """Find the relatives of QUERIES among TARGETS, and write BLAST's tabular columns.

    With both --embeddings and --model, the targets' vectors are read and the queries are embedded.
    """
    from escore_plugins.formats.tables import format_hit
    from escore_plugins.search.scan import Search, Targets

    asked, known = list(reading.open(queries).residues()), reading.open(targets)
    model = query_model = running.load(known.residues())
    if query_embeddings or (running.embeddings and running.model):
        query_model = dataclasses.replace(running, embeddings=query_embeddings).local()
        if query_model.fingerprint != model.fingerprint:
            raise InputError(
                f"The queries' vectors are from {query_model.name}, and the targets' from "
                f"{model.name}."
            )
    limits = dict(evalue=evalue, max_hits=max_hits, exhaustive=exhaustive)
    settings = Search.resolve(model, scoring, calibration, **limits)
    options.announce(model, scoring=settings.method.scoring.name)
    if not settings.calibration:
        logging.getLogger(__name__).warning(
            "With no calibration, every pair is aligned, E-values are nan, and the last column "
            "is the raw score."
        )
    counted = Targets(known.residues(), len(known), known.residue_count, known.longest)
    with text_output(output) as out:
        out.writelines(map(format_hit, settings.run(query_model, asked, model, counted)))
