"""`parserig layout`."""

from typing import Any

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import require_complete, show


@click.command()
@click.argument("truth", type=click.Path())
@click.argument("predictions", nargs=-1, type=click.Path())
@click.option(
    "--predictions",
    "saved",
    multiple=True,
    metavar="NAME=DIR",
    help="A hosted parser's saved output, as DIR/<image stem>.json.",
)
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
@options.running
@options.details
@options.output
@click.pass_context
def layout(
    context: click.Context,
    /,
    predictions: tuple[str, ...],
    saved: tuple[str, ...],
    as_json: bool,
    style: str,
    **given: Any,
) -> None:
    """Rank parsers by layout F1, strict and adjusted.

    TRUTH is a COCO, OmniDocBench or DP-Bench file, a RealDocBench-Layout folder, or `realdocbench`.
    PREDICTIONS are COCO results lists or folders of saved output, each named by its stem or as NAME=PATH.
    """
    from parserig.report.layout_tables import layout_tables

    named = options.named_paths(context, click.Argument(["predictions"]), (*predictions, *saved))
    result = api.layout(predictions=named, **given)
    show(result, lambda: layout_tables(result), as_json, style)
    require_complete(result)
