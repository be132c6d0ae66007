"""Options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from parserig.core.errors import InputError
from parserig.core.protocol import Protocol

Out = Annotated[Path | None, Option(metavar="DIR", help="The run store.", show_default="runs")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else, on standard output.")]
Details = Annotated[bool, Option("--details", help="Add a row per item to the JSON.")]
Scoring = Annotated[
    Protocol | None,
    Option(help="realdocbench repeats the released scorer, faults included.", show_default="parserig"),
]
Parsers = Annotated[
    list[str] | None,
    Option("--parser", metavar="NAME", help="A parser to run; repeat for more. See `models`."),
]
Reader = Annotated[
    str | None,
    Option(
        metavar="MODEL",
        help="A hub id, a folder, MODEL@URL, or none.",
        show_default="the last one used for this suite, or a small open model",
    ),
]
Workers = Annotated[int | None, Option(min=1, metavar="N", help="Parser processes.", show_default="all cores")]
PageTimeout = Annotated[
    float | None, Option(metavar="SECONDS", help="A page that takes longer fails.", show_default="300")
]


def named_paths(option: str, values: list[str] | None) -> dict[str, str]:
    """Each value is NAME=PATH, or a path that is named by its stem."""
    named: dict[str, str] = {}
    for value in values or ():
        name, _, path = value.partition("=")
        if "=" not in value or Path(value).exists():
            name, path = Path(value).absolute().stem, value
        if not name or not path:
            raise InputError(f"{option} {value}: write NAME=PATH")
        if name in named:
            raise InputError(f"{option}: more than one row is named {name}; give each its own, as NAME=PATH")
        # A shell does not expand ~ after the equals sign.
        named[name] = str(Path(path).expanduser())
    return named
