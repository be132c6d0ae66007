"""`parserig scripts`."""

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import show
from parserig.report.table import Table


@click.command()
@click.argument("folder", default=".", type=click.Path())
@options.output
def scripts(folder: str, as_json: bool, style: str) -> None:
    """Write slurm/run_model.sh and eval/qa.py into a folder that is no clone."""
    result = api.scripts(folder)
    show(result, lambda: [Table("Written", ["File"], [[name] for name in result.files])], as_json, style)
