"""`parserig latency`."""

from typing import Any

import click

from parserig.cli import options
from parserig.cli.output import require_complete, show


@click.command()
@click.argument("doc", type=click.Path(readable=False))
@options.parsers
@click.option("--calls", type=options.COUNT, default=5, show_default=True, metavar="N", help="Calls to each parser.")
@options.out
@options.endpoint
@options.gpus
@options.concurrency
@options.page_timeout
@click.option("--details", is_flag=True, hidden=True, expose_value=False)
@options.password
@options.output
def latency(doc: str, parsers: list[str], as_json: bool, style: str, **given: Any) -> None:
    """Time parsers on one document, with no cache.

    Each parser is loaded and warmed on another page. Then it reads DOC several times, with nothing else to do.
    """
    from parserig.api.latency_command import latency as time_parsers
    from parserig.report.latency_tables import latency_tables

    result = time_parsers(doc, parsers, **given)
    show(result, lambda: latency_tables(result), as_json, style)
    require_complete(result)
