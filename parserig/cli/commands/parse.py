"""`parserig parse`."""

from typing import Any

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import require_complete, show


@click.command()
@click.argument("docs", nargs=-1, required=True, type=click.Path(readable=False))
@options.parsers
@options.out
@options.limit("documents")
@options.running
@options.passed_over("--details", "--protocol")
@options.output
def parse(docs: list[str], parsers: list[str], as_json: bool, style: str, **given: Any) -> None:
    """Parse documents to markdown and boxes.

    DOCS are PDF, PNG, JPEG or TIFF files, or folders of them. A rerun does only what is missing or changed.
    """
    from parserig.report.parse_tables import parse_table

    if len(parsers) > 1:
        raise click.UsageError("parse takes one --parser; run it once for each")
    result = api.parse(docs, parsers[0] if parsers else None, **given)
    show(result, lambda: [parse_table(result.parser.name, result.documents, result.markdown_folder)], as_json, style)
    require_complete(result)
