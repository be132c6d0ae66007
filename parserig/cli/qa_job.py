"""`eval/qa.py`: `parserig qa`, with the defaults of a Ray job."""

from copy import copy
from typing import Any

import click

from parserig.api.qa_job import job_defaults
from parserig.cli import run_command
from parserig.cli.commands.qa import qa


def _with_defaults(**given: Any) -> None:
    names_a_row = bool(given["parsers"] or given["predictions"] or given["answers"])
    defaults = job_defaults(given["suite"], given["out"], names_a_row)
    click.echo(f"The store is {defaults['out']}; results go to results/qa in it.", err=True)
    assert qa.callback
    qa.callback(**given | defaults)


def main() -> None:
    job = copy(qa)
    job.callback = _with_defaults
    run_command(job, "eval/qa.py")
