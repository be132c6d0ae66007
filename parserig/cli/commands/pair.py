"""`parserig pair`."""

from typing import Any

import click

from parserig.cli import options
from parserig.cli.output import require_complete, show


@click.command()
@click.argument("docs", nargs=-1, required=True, type=click.Path())
@click.option("--baseline", required=True, metavar="NAME", help="The parser, or predictions, that the others meet.")
@options.parsers
@click.option(
    "--predictions",
    multiple=True,
    callback=options.named_paths,
    metavar="NAME=DIR",
    help="Saved output, as DIR/<document stem>/<page number>.md, or DIR/<document stem>.md for one page.",
)
@click.option(
    "--judge",
    metavar="MODEL",
    help="A vision model: a hub id, a folder or MODEL@URL.  [default with a GPU: an open one]",
)
@click.option("--repeats", type=options.COUNT, metavar="N", help="Judgments of a page, in turning order.  [default: 2]")
@click.option("--all-pairs", is_flag=True, help="Let every parser meet every other, and rate them.")
@click.option("--stop-early", is_flag=True, help="Stop judging a pair once a sequential test has settled it.")
@click.option("--self-test", type=click.Choice(["short", "full"]), help="35 calls or 700.  [default: short]")
@click.option("--max-chars", type=options.COUNT, metavar="N", help="Cut a page's parse here.  [default: 40000]")
@click.option("--ballot", type=click.Path(), metavar="FILE", help="Write an offline page on which people can vote.")
@click.option("--ballot-size", type=options.COUNT, metavar="N", help="Comparisons on that page.  [default: 100]")
@click.option("--votes", multiple=True, type=click.Path(), metavar="FILE", help="One person's saved votes.")
@click.option("--final-votes", type=click.Path(), metavar="FILE", help="Votes that overrule the majority.")
@options.protocol
@options.out
@options.limit("documents")
@options.running
@options.details
@options.output
def pair(as_json: bool, style: str, **given: Any) -> None:
    """Rank parsers on documents that have no labels.

    A vision model sees each page with two blinded parses, in both orders. DOCS are files or folders.
    The published protocol is --repeats 3.
    """
    from parserig.api import pair_command
    from parserig.report.pair_tables import pair_tables

    result = pair_command.pair(**{name: value for name, value in given.items() if value is not None})
    show(result, lambda: pair_tables(result), as_json, style)
    require_complete(result)
