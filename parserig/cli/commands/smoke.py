"""`parserig smoke`."""

import sys
from typing import Any

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import checks_table, show


@click.command()
@click.argument("name", required=False)
@options.endpoint
@options.reader
@options.out
@options.output
def smoke(as_json: bool, style: str, **given: Any) -> None:
    """Test one parser, the reader and Ray on one local GPU.

    NAME is granite-docling unless given. The exit status is 1 if a step fails.
    """
    result = api.smoke(**given)
    table = checks_table(f"Smoke test of {result.parser}: {'PASS' if result.passed else 'FAIL'}", result.steps)
    if result.pages_per_second:
        memory = "not measured, as no GPU was used" if result.peak_gpu_mib is None else f"{result.peak_gpu_mib:,} MiB"
        table.notes = [
            *table.notes,
            f"{result.pages_per_second:.2f} pages a second, far from full load. Peak GPU memory: {memory}.",
        ]
    show(result, lambda: [table], as_json, style)
    if not result.passed:
        sys.exit(1)
