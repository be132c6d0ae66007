"""The command line: arguments in, one call, output out."""

import gc
import os
import signal
import sys

import click

from parserig.cli.commands import parserig
from parserig.core.errors import RigError
from parserig.report.table import printable


def run_command(command: click.Command, name: str) -> None:
    # A scheduler's SIGTERM gets the same orderly stop as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A large result is millions of small objects with no cycles, which the default would walk again and again.
    gc.set_threshold(100_000)
    try:
        sys.exit(command(prog_name=name, standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        print("Stopped. Finished work is kept; run the same command to go on.", file=sys.stderr, flush=True)
        # An orderly exit would wait for each thread's request to be answered or to time out.
        os._exit(1)
    except RigError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_status)


def main() -> None:
    run_command(parserig, "parserig")
