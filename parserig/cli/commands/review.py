"""`parserig review`."""

from typing import Any

import click

from parserig.cli import options
from parserig.cli.output import show
from parserig.core.errors import counted


@click.command()
@click.argument("suite", type=click.Path())
@click.option(
    "--apply", type=click.Path(), metavar="FILE", help="Put the decisions that the page saved into the suite."
)
@click.option("--all", "everything", is_flag=True, help="Show every question, not only the unconfirmed.")
@options.password
@options.output
def review(as_json: bool, style: str, **given: Any) -> None:
    """Accept, fix or drop a QA suite's gold.

    Writes SUITE/review/index.html, which shows each question beside its document and works offline.
    """
    from parserig.api import review_command
    from parserig.report.suite_tables import labels_table

    result = review_command.review(**given)
    notes = [f"Accepted {result.accepted:,}, fixed {result.fixed:,}, dropped {result.dropped:,}."] * bool(
        given["apply"]
    )
    notes += result.notes
    if result.page:
        notes.append(f"To review {counted(result.shown, 'question')}, open {result.page}")
        notes.append(f"Then: parserig review {result.suite} --apply DECISIONS.json")
    show(result, lambda: [labels_table(f"Gold in {result.suite}", result.labels, notes)], as_json, style)
