"""The command line: arguments in, one call, output out."""

import signal
import sys


def main() -> None:
    from parserig.cli.commands import app
    from parserig.core.errors import RigError

    # A scheduler's SIGTERM gets the same orderly stop as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="parserig")
    except RigError as error:
        from parserig.report.table import printable

        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_status)
