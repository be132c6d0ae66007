"""`parserig report`."""

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import say_where, show


@click.command()
@click.argument("runs", required=False, type=click.Path())
@click.option("--out", type=click.Path(), metavar="DIR", help="The same as RUNS.")
@options.password
@options.passed_over("--details")
@options.output
def report(runs: str | None, out: str | None, password: str | None, as_json: bool, style: str) -> None:
    """Write RUNS/report/index.html: every score in a store, on one offline page.

    RUNS is the run store, `runs` by default.
    """
    result = api.report(runs or out, password=password)
    show(result, lambda: result.tables, as_json, style)
    say_where(result, as_json or style != "terminal")
