"""`escore distance`."""

import click

from escore_plugins.cli import options
from escore_plugins.cli.output import Command, OutputPath, text_output


@click.command(cls=Command)
@click.argument("source", metavar="IN", type=options.INPUT)
@options.scoring
@click.option(
    "--tree",
    type=OutputPath(stream=False),
    help="Write the neighbour-joining tree here, as Newick.",
)
@options.output
@options.plot("a clustered heat map")
@options.reading
@options.running
def distance(
    source: str,
    scoring: str | None,
    tree: str | None,
    output: str,
    plot: str | None,
    reading: options.Reading,
    running: options.Running,
) -> None:
    """Measure the distance, from 0 to 1, between every two proteins."""
    from escore_plugins.alignment.distance import check_count, distances
    from escore_plugins.alignment.scoring import resolve_scoring
    from escore_plugins.formats.alignment_writers import describe
    from escore_plugins.formats.tables import write_square
    from escore_plugins.formats.trees import newick_tree

    proteins = reading.open(source)
    check_count(len(proteins))
    model = running.local()
    resolved = resolve_scoring(scoring, model)
    provenance = options.announce(running.load(), scoring=resolved.name)
    table = distances(model, resolved, list(proteins.residues()), running.client)
    with text_output(output) as out:
        write_square(out, proteins.ids, table)
    if tree:
        with text_output(tree) as out:
            out.write(newick_tree(proteins.ids, table))
    if plot:
        from escore_plugins.formats.pictures.distances import draw_distances

        draw_distances(plot, proteins.ids, table, describe(provenance))
