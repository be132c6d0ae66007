"""`parserig build negotiation`."""

from typing import Any

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import show
from parserig.report.table import printable


@click.command()
@click.argument("files", metavar="DOCX...", nargs=-1, required=True, type=click.Path())
@click.option("--out", required=True, type=click.Path(), metavar="DIR", help="Gets <stem>-t1.docx, <stem>-t2.docx, ...")
@click.option("--rounds", type=int, default=2, metavar="N", help="Drafts of each contract, from 2 to 9.  [default: 2]")
@click.option("--seed", type=int, default=0, metavar="N", help="The same seed gives the same drafts.  [default: 0]")
@options.output
def negotiation(as_json: bool, style: str, **given: Any) -> None:
    """Put fictitious tracked changes into plain contracts, for `build redline`."""
    from parserig.report.redline_build_tables import negotiation_tables

    result = api.build_negotiation(**given)
    show(result, lambda: negotiation_tables(result), as_json, style)
    for path, error in result.failed.items():
        click.echo(printable(f"error: {path}: {error}"), err=True)
