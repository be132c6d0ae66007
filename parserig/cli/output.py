"""A result on standard output: tables, or one JSON object."""

import sys
from collections.abc import Callable, Iterable

import msgspec

from parserig.api import QAResult
from parserig.core.errors import InstrumentError
from parserig.report.table import Table, print_tables


def show(result: object, tables: Callable[[], Iterable[Table]], as_json: bool) -> None:
    if as_json:
        sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")
        sys.stdout.flush()
    else:
        print_tables(tables())


def require_complete(result: QAResult) -> None:
    if not result.complete:
        raise InstrumentError(f"{result.notes[-1]}\nThe run is incomplete. Finished work is kept; run it again.")
