"""`parserig run`."""

from typing import Any

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import require_complete, show


@click.command()
@click.argument("parsers", nargs=-1, metavar="NAME...")
@options.suites
@options.reader
@options.protocol
@options.out
@options.limit("questions and pages")
@options.running
@click.option("--slurm", is_flag=True, help="Start Ray across this Slurm job, and requeue it before its time limit.")
@options.details
@options.output
def run(as_json: bool, style: str, **given: Any) -> None:
    """Run parsers through the configured QA and layout suites.

    With no suite in parserig.toml or the options, these are RealDocBench's two.
    """
    from parserig.report.layout_tables import layout_tables
    from parserig.report.qa_tables import qa_tables

    result = api.run(**given)
    show(
        result,
        lambda: [
            *(qa_tables(result.qa) if result.qa else ()),
            *(layout_tables(result.layout) if result.layout else ()),
        ],
        as_json,
        style,
    )
    require_complete(result)
