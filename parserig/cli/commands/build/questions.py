"""`parserig build questions`."""

from typing import Any

import click

from parserig.cli import options
from parserig.cli.output import require_complete, show
from parserig.core.errors import InstrumentError, counted


@click.command()
@click.argument("docs", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--model", required=True, metavar="MODEL", help="The vision model that asks, and drafts gold.")
@click.option("--second-model", required=True, metavar="MODEL", help="Another, which drafts gold on its own.")
@click.option("--out", required=True, type=click.Path(), metavar="SUITE", help="The suite's folder.")
@click.option("--per-page", type=options.COUNT, default=4, show_default=True, metavar="N", help="Questions to try.")
@click.option("--pages-per-doc", type=options.COUNT, metavar="N", help="Pages, evenly apart.  [default: all]")
@click.option("--domain", metavar="NAME", help="The domain of these documents, for breakdowns.")
@click.option("--store", type=click.Path(), metavar="DIR", help="The run store, for the replies.  [default: runs]")
@options.limit("pages")
@options.concurrency
@options.password
@options.output
def questions(as_json: bool, style: str, **given: Any) -> None:
    """Make a QA suite from any documents, with two vision models.

    A MODEL is a hub id, a folder or MODEL@URL. The gold is model-labelled until `parserig review` confirms it. A rerun
    resumes, and keeps what was reviewed.
    """
    from parserig.api.build_questions_command import build_questions
    from parserig.report.suite_tables import counts_table, reasons

    result = build_questions(**given)
    counts = {"agreed: model-labelled": result.agreed, "disputed: not scored until reviewed": result.disputed}
    counts |= {f"left out: {reason}": count for reason, count in result.left_out.items()}
    notes = [*reasons("Skipped", result.skipped), *result.notes]
    notes += [f"Next: parserig review {result.suite}"] * bool(result.agreed + result.disputed)
    title = f"Questions about {counted(result.pages, 'page')}, in {result.suite}"
    show(result, lambda: [counts_table(title, "Questions", counts, notes)] * result.complete, as_json, style)
    require_complete(result)
    if not result.agreed + result.disputed:
        raise InstrumentError(result.notes[-1])
