"""`parserig doctor`."""

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import checks_table, show


@click.command()
@options.output
def doctor(as_json: bool, style: str) -> None:
    """Say what this machine can run, and what is missing."""
    result = api.doctor()
    show(result, lambda: [checks_table("This machine", result.checks, ("ok", "missing"))], as_json, style)
