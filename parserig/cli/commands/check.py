"""`parserig check`."""

import click

from parserig.cli import options
from parserig.cli.output import show
from parserig.core.errors import InputError, counted, some_of


@click.command()
@click.argument("suite", type=click.Path())
@options.password
@options.output
def check(suite: str, password: str | None, as_json: bool, style: str) -> None:
    """Find what is wrong with a QA suite.

    Reports missing and unreadable documents, repeated ids, gold that doesn't fit its type, and unconfirmed gold. The
    exit status is 2 for any but the last.
    """
    from parserig.api import check_command
    from parserig.report.suite_tables import labels_table

    result = check_command.check(suite, password=password)
    notes = [f"Unconfirmed: {some_of(result.unconfirmed)}. Next: parserig review {suite}"] * bool(result.unconfirmed)
    sizes = ((result.documents, "document"), (result.questions, "question"), (len(result.problems), "problem"))
    title = f"{result.suite}: {', '.join(counted(*size) for size in sizes)}"
    show(result, lambda: [labels_table(title, result.labels, notes)], as_json, style)
    if result.problems:
        raise InputError("\n".join(result.problems))
