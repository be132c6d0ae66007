"""What became of each parsed document."""

from collections import Counter
from collections.abc import Sequence

from parserig.core.parses import Parse
from parserig.report.table import Table


def parse_table(parser: str, parses: Sequence[Parse], markdown_folder: str) -> Table:
    cells = [
        [
            parse.doc,
            parse.status,
            str(len(parse.pages)),
            str(sum(len(page.blocks) for page in parse.pages)),
            parse.error or ("from the store" if parse.cached else ""),
        ]
        for parse in parses
    ]
    statuses = ", ".join(f"{count} {status}" for status, count in Counter(parse.status for parse in parses).items())
    notes = [f"{statuses}. The markdown is in {markdown_folder}; --json adds the boxes."]
    return Table(f"Parsed with {parser}", ["Document", "Status", "Pages", "Blocks", "Note"], cells, notes, (0, 1, 4))
