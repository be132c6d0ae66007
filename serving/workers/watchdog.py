"""Runs a command, and ends all that it started once the command ends or standard input closes.

The rig holds the other end of that pipe, so this works however the rig ends, SIGKILL included.
Two run, one inside the other, and either is enough: Ray kills an actor's direct children as it exits.
"""

import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

GRACE_SECONDS = 10
_INNER = "--inner"
_PR_SET_CHILD_SUBREAPER = 36


def _descendants() -> list[psutil.Process]:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return psutil.Process().children(recursive=True)


def _end_descendants() -> None:
    """SIGTERM comes first, since a container's client must pass it on."""
    deadline = time.monotonic() + GRACE_SECONDS
    warned: set[psutil.Process] = set()
    while left := _descendants():
        for process in left:
            with suppress(psutil.Error):
                if time.monotonic() > deadline:
                    process.kill()
                elif process not in warned:
                    process.terminate()
        warned.update(left)
        time.sleep(0.05)


def main() -> int:
    if sys.platform == "linux":
        # Orphans become our children, so that none escapes by leaving the process group.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    wake, alarm = os.pipe()
    os.set_blocking(alarm, False)
    signal.set_wakeup_fd(alarm)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        if sys.argv[1] == _INNER:
            command = subprocess.Popen(sys.argv[2:], stdin=subprocess.DEVNULL)
        else:
            command = subprocess.Popen([sys.executable, "-P", __file__, _INNER, *sys.argv[1:]])
    except OSError as error:
        print(f"can't run {sys.argv[2]}: {error.strerror}", file=sys.stderr)
        return 127
    while command.poll() is None:
        if 0 in select.select([0, wake], [], [])[0] or set(os.read(wake, 64)) != {signal.SIGCHLD}:
            break
    status = -signal.SIGTERM if command.returncode is None else command.returncode
    _end_descendants()
    return 128 - status if status < 0 else status


if __name__ == "__main__":
    sys.exit(main())
