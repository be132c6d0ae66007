"""`parserig compare`."""

import sys
from typing import Any

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import show

REGRESSED = 3


@click.command()
@click.argument("before", metavar="RUNS_A", type=click.Path())
@click.argument("after", metavar="RUNS_B", type=click.Path())
@click.option(
    "--max-drop",
    type=float,
    default=5.0,
    metavar="POINTS",
    help="A larger drop is a regression even where the interval can't confirm it.  [default: 5]",
)
@options.passed_over("--details")
@options.output
def compare(as_json: bool, style: str, **given: Any) -> None:
    """Show what changed from one run store to another.

    The exit status is 3 if any parser got worse.
    """
    from parserig.report.compare_tables import compare_tables

    result = api.compare(**given)
    show(result, lambda: compare_tables(result), as_json, style)
    sys.exit(REGRESSED if result.regressed else 0 if result.complete else 1)
