"""`parserig qa`."""

from typing import Any

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import require_complete, show


@click.command()
@click.argument("suite", required=False, type=click.Path())
@options.parsers
@options.predictions
@click.option(
    "--answers",
    multiple=True,
    callback=options.named_paths,
    metavar="NAME=FILE",
    help="Saved answers, as JSON Lines. They need no reader and no documents.",
)
@options.reader
@options.protocol
@options.out
@options.limit("questions")
@options.running
@options.details
@options.output
def qa(as_json: bool, style: str, **given: Any) -> None:
    """Rank parsers by a fixed reader's answers from their output.

    SUITE is a folder with docs/ and questions.jsonl, or `realdocbench`. Repeat --parser, --predictions and
    --answers for more rows.
    """
    from parserig.report.qa_tables import qa_tables

    result = api.qa(**given)
    show(result, lambda: qa_tables(result), as_json, style)
    require_complete(result)
