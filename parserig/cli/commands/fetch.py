"""`parserig fetch`."""

from typing import Any

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import checks_table, require_complete, show


@click.command()
@click.argument("parsers", nargs=-1, metavar="NAME...")
@options.suites
@click.option("--reader", metavar="MODEL", help="A hub id, or none.  [default: a GPU's, if a parser needs one]")
@options.out
@options.output
def fetch(as_json: bool, style: str, **given: Any) -> None:
    """Download weights, data and environments ahead of a run.

    Run it where there is internet, with a home folder that the compute nodes share.
    """
    result = api.fetch(**given)
    show(result, lambda: [checks_table("Fetched", result.checks, ("ready", "FAILED"))], as_json, style)
    require_complete(result)
