"""`parserig build boxes`."""

from typing import Any

import click

from parserig.cli import options
from parserig.cli.output import show
from parserig.core.errors import counted
from parserig.report.table import Table


@click.command()
@click.argument("docs", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--parser", required=True, metavar="NAME", help="The parser that draws the boxes; see `models`.")
@click.option("--out", required=True, type=click.Path(), metavar="DIR", help="The draft's folder.")
@click.option("--pages-per-doc", type=options.COUNT, metavar="N", help="Pages, evenly apart.  [default: all]")
@click.option("--store", type=click.Path(), metavar="DIR", help="The run store.  [default: runs]")
@options.limit("documents")
@options.running
@options.output
def boxes(as_json: bool, style: str, **given: Any) -> None:
    """Draft layout truth, to correct in CVAT or Label Studio.

    Save the tool's COCO export in DIR, and give it to `parserig layout` as the truth.
    """
    from parserig.api.build_boxes_command import build_boxes
    from parserig.report.suite_tables import reasons

    result = build_boxes(**given)
    rows = [
        ["CVAT", "import cvat.zip into a project, as COCO 1.0"],
        ["Label Studio", "set up a project with label-studio-config.xml; import label-studio-tasks.json"],
        ["others", "draft.coco.json and images/"],
    ]
    notes = [*reasons("Skipped", result.skipped), *reasons("Boxes are missing on", result.unparsed)]
    notes.append(f"Correct every page: a box that is left alone counts as true, in favour of {result.parser.name}.")
    notes.append(f"Then: parserig layout {result.folder}/EXPORT.zip --parser NAME")
    title = f"{counted(result.boxes, 'model-labelled box')} on {counted(result.pages, 'page')}, in {result.folder}"
    show(result, lambda: [Table(title, ["Tool", "Files"], rows, notes, (0, 1))], as_json, style)
