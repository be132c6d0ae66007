"""`parserig demo`."""

from typing import Any

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import require_complete, say_where, show


@click.command()
@options.reader
@options.protocol
@options.out
@options.concurrency
@options.details
@options.output
def demo(as_json: bool, style: str, **given: Any) -> None:
    """Run two parsers through the QA, layout and redline tracks on a built-in sample."""
    from parserig.report.layout_tables import layout_tables
    from parserig.report.qa_tables import qa_tables
    from parserig.report.redline_tables import redline_tables

    result = api.demo(**given)
    redline = redline_tables(result.redline) if result.redline else []
    show(result, lambda: [*qa_tables(result.qa), *layout_tables(result.layout), *redline], as_json, style)
    for note in result.notes:
        click.echo(note, err=True)
    require_complete(result.qa)
    if result.redline:
        require_complete(result.redline)
    click.echo(f"The sample is fictitious. It is in {result.suite}; lay out your own suite the same way.", err=True)
    if result.report:
        say_where(result.report, as_json or style != "terminal")
