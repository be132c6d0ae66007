"""A result on standard output: tables, or one JSON object."""

import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from parserig.core.errors import InstrumentError
from parserig.report.table import Table, print_tables

if TYPE_CHECKING:
    from parserig.api import QAResult


def show(result: object, tables: Callable[[], Iterable[Table]], as_json: bool, style: str) -> None:
    if as_json:
        import msgspec

        sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")
    else:
        print_tables(tables(), style)
    sys.stdout.flush()


def require_complete(result: "QAResult") -> None:
    if not result.complete:
        raise InstrumentError(f"{result.notes[-1]}\nThe run is incomplete. Finished work is kept; run it again.")
