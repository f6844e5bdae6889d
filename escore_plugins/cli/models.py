"""`escore embed` and `escore models`."""

import sys
from pathlib import Path

import click

from escore_plugins.cli import options
from escore_plugins.cli.output import Command, OutputPath
from escore_plugins.errors import InputError


@click.command(cls=Command)
@click.argument("source", metavar="IN", type=options.INPUT)
@click.option(
    "-o", "--output", type=OutputPath(stream=False), required=True, help="The HDF5 file to make."
)
@click.option(
    "--last-layer-only",
    is_flag=True,
    help="Halve the file, by leaving out the layers that conservation needs.",
)
@options.reading
@options.running
def embed(
    source: str,
    output: str,
    last_layer_only: bool,
    reading: options.Reading,
    running: options.Running,
) -> None:
    """Store each residue's vector, for other commands' --embeddings or for your own use."""
    from escore_plugins.formats.embeddings import write_embeddings

    proteins = reading.open(source)
    model = running.load(proteins.residues())
    options.announce(model)
    write_embeddings(
        output, model, proteins.residues(), proteins.residue_count, not last_layer_only
    )


@click.command()
@click.option(
    "--download", metavar="NAME", help="Fetch this model's files, and print where they are."
)
@click.option(
    "--to",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Put them in this folder, to carry to a machine with no network.",
)
def models(download: str | None, folder: Path | None) -> None:
    """List the known models, or download one."""
    from escore_plugins.formats.tables import write_rows
    from escore_plugins.models import fitted, hub, registry
    from escore_plugins.models.pretrained import resolve_source

    if download:
        row = registry.find_by_name(source := resolve_source(download))
        if not row and Path(source).is_absolute():
            raise InputError(f"{download} is already a folder on this machine.")
        if row:
            registry.warn_of_licence(row)
        click.echo(hub.download(row.source if row else source, folder))
    elif folder:
        raise click.UsageError("--to goes with --download.")
    else:
        table = [
            (
                "name",
                "parameters",
                "licence",
                "fitted",
                "on_disk",
                "checked_on_real_weights",
                "source",
            )
        ]
        for row in registry.MODELS.values():
            kinds = ",".join(
                kind
                for kind in ("scoring", "conservation", "search")
                if fitted.shipped_path(row.name, kind)
            )
            on_disk, checked = (
                "yes" if each else "no" for each in (hub.cached(row.source), row.fingerprint)
            )
            table.append(
                (
                    row.name,
                    row.parameters,
                    row.licence,
                    kinds or "none",
                    on_disk,
                    checked,
                    row.source,
                )
            )
        if sys.stdout.isatty():
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            click.echo(
                "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in table)
            )
        else:
            write_rows(sys.stdout, table)
