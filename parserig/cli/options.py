"""Options that mean the same in every command."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from parserig.core.errors import InputError
from parserig.core.protocol import Protocol
from parserig.report.table import STYLES

Command = TypeVar("Command", bound=Callable[..., Any])
COUNT = click.IntRange(min=1)


def _parser_names(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    from parserig.api.models_command import names

    return [name for name in names() if name.startswith(typed)]


out = click.option("--out", type=click.Path(), metavar="DIR", help="The run store.  [default: runs]")
details = click.option("--details", is_flag=True, help="Add a row per item to the JSON.")
protocol = click.option(
    "--protocol",
    type=click.Choice([str(each) for each in Protocol]),
    help="realdocbench repeats the released scorer, faults included.  [default: parserig]",
)
parsers = click.option(
    "--parser",
    "parsers",
    multiple=True,
    metavar="NAME",
    shell_complete=_parser_names,
    help="A parser to run; see `models`.",
)
reader = click.option(
    "--reader",
    metavar="MODEL",
    help="A hub id, a folder, MODEL@URL, or none.  [default: the last one used for this suite, or an open model]",
)
concurrency = click.option(
    "--concurrency", type=COUNT, metavar="N", help="Requests in flight per server.  [default: the recipe's; else 8]"
)
workers = click.option("--workers", type=COUNT, metavar="N", help="Parser processes.  [default: all cores]")
page_timeout = click.option(
    "--page-timeout",
    type=float,
    metavar="SECONDS",
    help="A page that takes longer fails.  [default: 300; 1200 on a server]",
)
endpoint = click.option("--endpoint", metavar="URL", help="A running server for the parser, ending in /v1.")
password = click.option(
    "--password", metavar="TEXT", help="For PDFs that need one. Safer: the variable PARSERIG_PASSWORD."
)
gpus = click.option("--gpus", type=COUNT, metavar="N", help="GPUs to use.  [default: all]")


def running(command: Command) -> Command:
    """How parsers are run."""
    return endpoint(gpus(concurrency(workers(page_timeout(password(command))))))


def suites(command: Command) -> Command:
    suite = click.option("--suite", type=click.Path(), help="The QA suite.")
    truth = click.option("--layout-truth", type=click.Path(), help="The layout track's truth.")
    return suite(truth(command))


def limit(things: str) -> Callable[[Command], Command]:
    return click.option("--limit", type=COUNT, metavar="N", help=f"Only the first N {things}.")


def output(command: Command) -> Command:
    as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
    style = click.option(
        "--format", "style", type=click.Choice(STYLES), default="terminal", help="How to write the tables."
    )
    return as_json(style(command))


def named_paths(_: click.Context, parameter: click.Parameter, values: Iterable[str]) -> dict[str, str]:
    """Each value is NAME=PATH, or a path that is named by its stem."""
    named: dict[str, str] = {}
    for value in values:
        name, _equals, path = value.partition("=")
        if "=" not in value or Path(value).exists():
            name, path = Path(value).absolute().stem, value
        if not name or not path:
            raise InputError(f"{parameter.name} {value}: write NAME=PATH")
        if name in named:
            raise InputError(f"{parameter.name}: more than one row is named {name}; give each its own, as NAME=PATH")
        # A shell does not expand ~ after the equals sign.
        named[name] = str(Path(path).expanduser())
    return named


predictions = click.option(
    "--predictions",
    multiple=True,
    callback=named_paths,
    metavar="NAME=DIR",
    help="Saved output: markdown, HTML or a hosted parser's JSON, named as the documents are.",
)


def passed_over(*names: str) -> Callable[[Command], Command]:
    """Shared options that change nothing in this command, so that one set of them serves a whole script."""

    def accept(command: Command) -> Command:
        for name in names:
            command = click.option(name, is_flag=name == "--details", hidden=True, expose_value=False)(command)
        return command

    return accept
