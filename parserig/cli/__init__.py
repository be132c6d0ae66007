"""The command line: arguments in, one call, output out."""

import signal
import sys

from parserig.cli.commands import parserig
from parserig.core.errors import RigError
from parserig.report.table import printable


def main() -> None:
    # A scheduler's SIGTERM gets the same orderly stop as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        parserig(prog_name="parserig")
    except RigError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_status)
