"""`parserig build redline`."""

from typing import Any

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import require_complete, show
from parserig.report.table import printable


@click.command()
@click.argument("files", metavar="DOCX...", nargs=-1, required=True, type=click.Path())
@click.option("--out", required=True, type=click.Path(), metavar="SUITE", help="The suite's folder.")
@click.option("--model", metavar="MODEL", help="Words the questions.  [default: none; templates do]")
@click.option(
    "--store", type=click.Path(), metavar="DIR", help="The run store, for that model's replies.  [default: runs]"
)
@options.concurrency
@options.output
def redline(as_json: bool, style: str, **given: Any) -> None:
    """Make a redline suite from Word files with tracked changes.

    Give files or folders. Name the drafts of one deal alike but for the turn, as in msa-t1.docx and msa-t2.docx.
    """
    from parserig.report.redline_build_tables import build_tables

    result = api.build_redline(**given)
    show(result, lambda: build_tables(result), as_json, style)
    for path, error in result.failed.items():
        click.echo(printable(f"error: {path}: {error}"), err=True)
    require_complete(result)
