"""`parserig models`."""

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import show
from parserig.report.table import Table


@click.command()
@options.output
def models(as_json: bool, style: str) -> None:
    """List the parsers, their licences, and whether each is ready."""
    result = api.models()
    columns = ["Parser", "Model", "Needs", "Licence", "Ready"]
    rows = [
        [name, facts.model, facts.needs, facts.license, "yes" if facts.ready else f"no: {facts.status}"]
        for name, facts in result.parsers.items()
    ]
    show(result, lambda: [Table("Parsers", columns, rows, text_columns=range(len(columns)))], as_json, style)
