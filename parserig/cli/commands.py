"""The commands. Each imports the rest of the rig when it runs, so that --help is quick."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer, echo

from parserig import __version__
from parserig.cli.options import (
    AsJson,
    Details,
    Out,
    PageTimeout,
    Parsers,
    Reader,
    Scoring,
    Workers,
    named_paths,
)
from parserig.core.errors import InputError

# Typer's own tracebacks can print local variables, and those may hold keys and documents.
app = Typer(no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        echo(f"parserig {__version__}")
        raise Exit


@app.callback()
def _parserig(
    _: Annotated[bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")] = False,
) -> None:
    """Find out which document parser to trust. Start with `parserig demo`."""


@app.command()
def demo(
    reader: Reader = None,
    protocol: Scoring = None,
    out: Out = None,
    as_json: AsJson = False,
    details: Details = False,
) -> None:
    """Run two parsers through both tracks on a built-in sample. No GPU, no key."""
    from parserig import api
    from parserig.cli.output import require_complete, show
    from parserig.report.layout_tables import layout_tables
    from parserig.report.qa_tables import qa_tables

    result = api.demo(reader=reader, protocol=protocol, out=out, details=details)
    show(result, lambda: [*qa_tables(result.qa), *layout_tables(result.layout)], as_json)
    require_complete(result.qa)
    echo(f"The sample is fictitious. It is in {result.suite}; lay out your own suite the same way.", err=True)


@app.command()
def models(as_json: AsJson = False) -> None:
    """List the parsers, with what each needs, its licence, and whether it is ready here."""
    from parserig import api
    from parserig.cli.output import show
    from parserig.report.table import Table

    result = api.models()
    columns = ["Parser", "Model", "Needs", "Licence", "Ready"]
    rows = [
        [name, facts.model, facts.needs, facts.license, "yes" if facts.ready else f"no: {facts.status}"]
        for name, facts in result.parsers.items()
    ]
    show(result, lambda: [Table("Parsers", columns, rows, text_columns=range(len(columns)))], as_json)


@app.command()
def parse(
    docs: Annotated[list[Path], Argument(help="PDF, PNG, JPEG or TIFF files, or folders of them.")],
    parsers: Annotated[list[str] | None, Option("--parser", metavar="NAME", help="See `models`.")] = None,
    out: Out = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N documents.")] = None,
    workers: Workers = None,
    page_timeout: PageTimeout = None,
    as_json: AsJson = False,
    details: Annotated[bool, Option("--details", hidden=True)] = False,
) -> None:
    """Parse documents to markdown and boxes. A rerun does only what is missing or changed."""
    from parserig import api
    from parserig.cli.output import show
    from parserig.report.parse_tables import parse_table

    if parsers and len(parsers) > 1:
        raise InputError("parse takes one --parser; run it once for each")
    parser = parsers[0] if parsers else None
    result = api.parse(docs, parser, out=out, limit=limit, workers=workers, page_timeout=page_timeout)
    show(result, lambda: [parse_table(result.parser.name, result.documents, result.markdown_folder)], as_json)


@app.command()
def qa(
    suite: Annotated[
        str | None,
        Argument(help="A folder with docs/ and questions.jsonl, or `realdocbench`.", show_default=False),
    ] = None,
    parsers: Parsers = None,
    predictions: Annotated[
        list[str] | None, Option(metavar="NAME=DIR", help="Saved markdown, as DIR/<document stem>.md.")
    ] = None,
    answers: Annotated[
        list[str] | None, Option(metavar="NAME=FILE", help="Saved answers, as JSON Lines. Needs no reader.")
    ] = None,
    reader: Reader = None,
    protocol: Scoring = None,
    out: Out = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N questions.")] = None,
    concurrency: Annotated[
        int | None, Option(min=1, metavar="N", help="Requests in flight per server.", show_default="8")
    ] = None,
    workers: Workers = None,
    page_timeout: PageTimeout = None,
    as_json: AsJson = False,
    details: Details = False,
) -> None:
    """Rank parsers by how well a fixed reader answers questions from their output."""
    from parserig import api
    from parserig.cli.output import require_complete, show
    from parserig.report.qa_tables import qa_tables

    result = api.qa(
        suite,
        parsers,
        predictions=named_paths("--predictions", predictions),
        answers=named_paths("--answers", answers),
        reader=reader,
        protocol=protocol,
        out=out,
        limit=limit,
        concurrency=concurrency,
        workers=workers,
        page_timeout=page_timeout,
        details=details,
    )
    show(result, lambda: qa_tables(result), as_json)
    require_complete(result)


@app.command()
def layout(
    truth: Annotated[str, Argument(help="A COCO file, a RealDocBench-Layout folder, or `realdocbench`.")],
    predictions: Annotated[
        list[str] | None,
        Argument(help="COCO results lists, each named by its stem or as NAME=FILE.", show_default=False),
    ] = None,
    parsers: Parsers = None,
    protocol: Scoring = None,
    label_map: Annotated[
        Path | None, Option(metavar="FILE", help="JSON from the truth's label names to classes.")
    ] = None,
    box_format: Annotated[
        str | None, Option(metavar="xywh|xyxy", help="The form of the predicted boxes.", show_default="xywh")
    ] = None,
    frame: Annotated[
        str | None,
        Option(
            metavar="UNITS",
            help="Their units: pixels, fractions, a grid (1000) or WIDTHxHEIGHT.",
            show_default="pixels",
        ),
    ] = None,
    out: Out = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N pages.")] = None,
    workers: Workers = None,
    page_timeout: PageTimeout = None,
    as_json: AsJson = False,
    details: Details = False,
) -> None:
    """Rank parsers by layout F1, strict and with splits and merges forgiven."""
    from parserig import api
    from parserig.cli.output import show
    from parserig.report.layout_tables import layout_tables

    result = api.layout(
        truth,
        named_paths("predictions", predictions),
        parsers,
        protocol=protocol,
        label_map=label_map,
        box_format=box_format,
        frame=frame,
        out=out,
        limit=limit,
        workers=workers,
        page_timeout=page_timeout,
        details=details,
    )
    show(result, lambda: layout_tables(result), as_json)
