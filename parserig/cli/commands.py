"""The commands. Each hands its options to the API function of its name, and loads only what it needs."""

from typing import Any

import click

from parserig import __version__, api
from parserig.cli import options
from parserig.cli.output import require_complete, show
from parserig.report.table import Table


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="parserig %(version)s")
def parserig() -> None:
    """Find out which document parser to trust. Start with `parserig demo`."""


@parserig.command()
@options.reader
@options.protocol
@options.out
@options.concurrency
@options.details
@options.output
def demo(as_json: bool, style: str, **given: Any) -> None:
    """Run two parsers through both tracks on a built-in sample."""
    from parserig.report.layout_tables import layout_tables
    from parserig.report.qa_tables import qa_tables

    result = api.demo(**given)
    show(result, lambda: [*qa_tables(result.qa), *layout_tables(result.layout)], as_json, style)
    require_complete(result.qa)
    click.echo(f"The sample is fictitious. It is in {result.suite}; lay out your own suite the same way.", err=True)


@parserig.command()
@options.output
def models(as_json: bool, style: str) -> None:
    """List the parsers, their licences, and whether each is ready."""
    result = api.models()
    columns = ["Parser", "Model", "Needs", "Licence", "Ready"]
    rows = [
        [name, facts.model, facts.needs, facts.license, "yes" if facts.ready else f"no: {facts.status}"]
        for name, facts in result.parsers.items()
    ]
    show(result, lambda: [Table("Parsers", columns, rows, text_columns=range(len(columns)))], as_json, style)


@parserig.command()
@click.argument("docs", nargs=-1, required=True, type=click.Path(readable=False))
@options.parsers
@options.out
@options.limit("documents")
@options.workers
@options.page_timeout
@click.option("--details", is_flag=True, hidden=True, expose_value=False)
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


@parserig.command()
@click.argument("suite", required=False, type=click.Path())
@options.parsers
@click.option(
    "--predictions",
    multiple=True,
    callback=options.named_paths,
    metavar="NAME=DIR",
    help="Saved markdown, as DIR/<document stem>.md.",
)
@click.option(
    "--answers",
    multiple=True,
    callback=options.named_paths,
    metavar="NAME=FILE",
    help="Saved answers, as JSON Lines. They need no reader and no documents.",
)
@options.reader
@options.protocol
@options.out
@options.limit("questions")
@options.concurrency
@options.workers
@options.page_timeout
@options.details
@options.output
def qa(as_json: bool, style: str, **given: Any) -> None:
    """Rank parsers by a fixed reader's answers from their output.

    SUITE is a folder with docs/ and questions.jsonl, or `realdocbench`. Repeat --parser, --predictions and
    --answers for more rows.
    """
    from parserig.report.qa_tables import qa_tables

    result = api.qa(**given)
    show(result, lambda: qa_tables(result), as_json, style)
    require_complete(result)


@parserig.command()
@click.argument("truth", type=click.Path())
@click.argument("predictions", nargs=-1, type=click.Path(), callback=options.named_paths)
@options.parsers
@options.protocol
@click.option("--diagnose", is_flag=True, help="Show why each parser loses: errors, worst pages, IoU sweep, mAP.")
@click.option("--label-map", type=click.Path(), metavar="FILE", help="JSON from the truth's label names to classes.")
@click.option("--box-format", type=click.Choice(["xywh", "xyxy"]), help="The predicted boxes' form.  [default: xywh]")
@click.option(
    "--frame", metavar="UNITS", help="Their units: pixels, fractions, a grid (1000) or WIDTHxHEIGHT.  [default: pixels]"
)
@click.option("--truth-box-format", type=click.Choice(["xywh", "xyxy"]), help="The same, for the truth.")
@click.option("--truth-frame", metavar="UNITS", help="The same, for the truth.")
@click.option("--skip-missing", is_flag=True, help="With --parser, leave out the pages that have no image file.")
@options.out
@options.limit("pages")
@options.workers
@options.page_timeout
@options.details
@options.output
def layout(as_json: bool, style: str, **given: Any) -> None:
    """Rank parsers by layout F1, strict and adjusted.

    TRUTH is a COCO, OmniDocBench or DP-Bench file, a RealDocBench-Layout folder, or `realdocbench`.
    PREDICTIONS are COCO results lists, each named by its stem or as NAME=FILE.
    """
    from parserig.report.layout_tables import layout_tables

    result = api.layout(**given)
    show(result, lambda: layout_tables(result), as_json, style)
