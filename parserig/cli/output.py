"""A result on standard output: tables, or one JSON object."""

import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Protocol

from parserig.core.errors import InstrumentError
from parserig.report.table import Table, print_tables, printable

if TYPE_CHECKING:
    from parserig.api.report_command import ReportResult
    from parserig.core.checks import Check


class _Result(Protocol):
    complete: bool
    notes: list[str]


def show(result: object, tables: Callable[[], Iterable[Table]], as_json: bool, style: str) -> None:
    if as_json:
        import msgspec

        sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")
    else:
        print_tables(tables(), style)
    sys.stdout.flush()


def require_complete(result: _Result) -> None:
    if not result.complete:
        raise InstrumentError(f"{result.notes[-1]}\nThe run is incomplete. Finished work is kept; run it again.")


def checks_table(title: str, checks: Iterable["Check"], words: tuple[str, str] = ("pass", "FAIL")) -> Table:
    outcomes = {True: words[0], False: words[1], None: "not run"}
    rows = [[check.name, outcomes[check.passed], check.detail.partition("\n")[0]] for check in checks]
    # A server's log reads badly in a cell.
    notes = [line for check in checks for line in check.detail.splitlines()[1:]]
    return Table(title, ["What", "Outcome", "Detail"], rows, notes, range(3))


def say_where(report: "ReportResult", to_stderr: bool) -> None:
    sharing = "It is one file." if report.is_one_file else "To share it with its page images, send its whole folder."
    for line in (*report.notes, f"Report: {report.path}", sharing):
        print(printable(line), file=sys.stderr if to_stderr else sys.stdout)
