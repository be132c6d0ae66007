"""`parserig build forms`."""

from typing import TYPE_CHECKING, Any

import click

from parserig.cli import options
from parserig.cli.output import require_complete, show
from parserig.report.table import Table, printable

if TYPE_CHECKING:
    from parserig.api.build_forms_command import BuildFormsResult


def _tables(result: "BuildFormsResult") -> list[Table]:
    forms = [
        [name, *(f"{count:,}" for count in (each.pages, each.fields, sum(each.unasked.values())))]
        for name, each in result.forms.items()
    ]
    unasked = [
        f"{name}: {count:,} not asked about, as {reason}."
        for name, each in result.forms.items()
        for reason, count in each.unasked.items()
    ]
    variants = [[name, f"{count:,}", f"{result.questions[name]:,}"] for name, count in result.documents.items()]
    counts = {
        "Values that the pixel check could not confirm, and that are not asked about": result.unclear_values,
        "Copies drawn again after the model's screening": result.redrawn,
        **{f"Pages kept despite the model's doubt ({point})": count for point, count in result.doubted_pages.items()},
        **{f"Handwritten values {outcome}": count for outcome, count in result.retouched.items()},
        "Forms and copies left out": len(result.failed),
    }
    notes = [f"{what}: {count:,}." for what, count in counts.items() if count]
    notes += [*result.notes, f"Next: parserig qa {result.suite} --parser pymupdf --reader none"]
    return [
        Table("Blank forms", ["Form", "Pages", "Fields", "Not asked about"], forms, unasked),
        Table(f"Suite in {result.suite}, seed {result.seed}", ["Variant", "Documents", "Questions"], variants, notes),
    ]


@click.command()
@click.argument("files", metavar="BLANK_PDF...", nargs=-1, required=True, type=click.Path())
@click.option("--count", required=True, type=options.COUNT, metavar="N", help="Filled copies of each form.")
@click.option("--out", required=True, type=click.Path(), metavar="SUITE", help="The suite's folder.")
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same suite.")
@click.option(
    "--variant",
    "variants",
    multiple=True,
    metavar="NAME",
    help="typed, handwritten, stamped, scanned, or several joined by +.  [default: the four in turn]",
)
@click.option("--questions", type=options.COUNT, default=8, show_default=True, metavar="N", help="For each copy.")
@click.option("--model", metavar="MODEL", help="A vision model: finds a flat form's fields, and screens each page.")
@click.option("--image-model", metavar="MODEL@URL", help="An image-editing endpoint, to draw the handwriting.")
@click.option("--store", type=click.Path(), metavar="DIR", help="The run store, for the replies.  [default: runs]")
@options.concurrency
@options.password
@options.output
def forms(as_json: bool, style: str, **given: Any) -> None:
    """Make a QA suite by filling blank forms with invented people's details.

    Give PDF files or folders. A fillable form needs no model. What is written is the gold.
    """
    from parserig.api.build_forms_command import build_forms

    result = build_forms(**given)
    show(result, lambda: _tables(result) if result.complete else [], as_json, style)
    for name, error in result.failed.items():
        click.echo(printable(f"error: {name}: {error}"), err=True)
    require_complete(result)
