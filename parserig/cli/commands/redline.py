"""`parserig redline`."""

from collections.abc import Iterable
from typing import Any

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import require_complete, show


def _prices(_: click.Context, __: click.Parameter, values: Iterable[str]) -> dict[str, float]:
    try:
        return {name: float(price.removeprefix("$")) for name, _, price in (each.rpartition("=") for each in values)}
    except ValueError as error:
        raise click.BadParameter("write NAME=DOLLARS, as in pymupdf=0.25") from error


@click.command()
@click.argument("suite", type=click.Path())
@options.parsers
@options.predictions
@click.option(
    "--split",
    type=click.Choice(["tagged", "scanned"]),
    default="tagged",
    help="PDFs with their text layer, or as 200 dpi pictures.  [default: tagged]",
)
@options.reader
@click.option("--judge", metavar="MODEL", help="Grades the answers.  [default: none; the token audit grades]")
@click.option("--parses", type=options.COUNT, default=1, metavar="N", help="Parses of each contract.  [default: 1]")
@click.option(
    "--asks", type=options.COUNT, default=1, metavar="N", help="Asks of each question per parse.  [default: 1]"
)
@click.option(
    "--price", "prices", multiple=True, callback=_prices, metavar="NAME=USD", help="A row's cost per 1,000 pages."
)
@options.protocol
@options.out
@options.limit("questions, by the hash of their ids")
@options.running
@options.details
@options.output
def redline(as_json: bool, style: str, **given: Any) -> None:
    """Rank parsers by whether a struck clause stays struck.

    SUITE is a folder from `parserig build redline`, or `ob-legalqa`. The published protocol is
    --parses 3 --asks 3 with a judge.
    """
    from parserig.report.redline_tables import redline_tables

    result = api.redline(**given)
    show(result, lambda: redline_tables(result), as_json, style)
    require_complete(result)
