"""`parserig build sheet`."""

from typing import Any

import click

from parserig.cli import options
from parserig.cli.output import show
from parserig.core.errors import counted
from parserig.report.table import Table


def _types(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("write COLUMN=TYPE, as in zip=string")
    return {name: spelled for name, _, spelled in (value.rpartition("=") for value in values)}


@click.command()
@click.argument("path", metavar="SHEET", type=click.Path())
@click.argument("docs", nargs=-1, type=click.Path(readable=False))
@click.option("--out", required=True, type=click.Path(), metavar="SUITE", help="The suite's folder.")
@click.option("--doc-column", metavar="COLUMN", help="The one that names the documents.  [default: found]")
@click.option("--domain-column", metavar="COLUMN", help="One that gives each document's domain, and is not asked for.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="One that is not gold, such as notes.")
@click.option("--type", "types", multiple=True, callback=_types, metavar="COLUMN=TYPE", help="[default: found]")
@click.option("--dates", type=click.Choice(["day-first", "month-first"]), help="How to read 03/04/2024.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="How to read 1.234 and 1,234.")
@click.option("--worksheet", metavar="NAME", help="[default: the one that names documents]")
@click.option("--encoding", metavar="NAME", help="Of a CSV file that is not Unicode, such as cp1252.")
@options.output
def sheet(path: str, as_json: bool, style: str, **given: Any) -> None:
    """Make a QA suite from gold in a CSV or Excel sheet.

    SHEET has a row per document and a column per field. DOCS are files or folders; by default, the sheet's folder.
    """
    from parserig.api.build_sheet_command import build_sheet

    result = build_sheet(path, **given)
    rows = [[name, each.type, f"{each.filled:,}", f"{each.example!s:.40}"] for name, each in result.fields.items()]
    title = f"{result.suite}: {counted(result.documents, 'document')}, {counted(result.questions, 'question')}"
    notes = [*result.notes, f"Next: parserig qa {result.suite} --parser pymupdf"]
    show(result, lambda: [Table(title, ["Field", "Type", "Filled", "Example"], rows, notes, (0, 1, 3))], as_json, style)
