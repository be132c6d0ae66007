"""Long-lived child processes that never outlive the rig."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from parserig.core.errors import InstrumentError

LOOPBACK = "127.0.0.1"
# Under Ray, HOME is a folder of Ray's own, and this holds the user's.
HOME_VARIABLE = "PARSERIG_USERS_HOME"
_TAIL_BYTES = 200_000
_TAIL_LINES = 25
_STOP_SECONDS = 30


def users_environment() -> dict[str, str]:
    return dict(os.environ) | ({"HOME": home} if (home := os.environ.get(HOME_VARIABLE)) else {})


def free_port(host: str = LOOPBACK, preferred: int = 0) -> int:
    with socket.socket() as probe:
        try:
            probe.bind((host, preferred))
        except OSError:
            probe.bind((host, 0))
        return int(probe.getsockname()[1])


def end_of(log: IO[bytes]) -> str:
    """The last lines. vLLM ends with "see root cause above", so the first exception before them comes too."""
    log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
    lines = [line[:400] for line in log.read().decode(errors="replace").splitlines()]
    causes = [line for line in lines[:-_TAIL_LINES] if re.search(r"\w(Error|Exception): ", line)]
    return "\n".join([*(f"{cause}\n..." for cause in causes[:1]), *lines[-_TAIL_LINES:]])


class Guarded:
    """A command under the watchdog, in a session of its own, where Ctrl-C can't look like a crash."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        self.log = log
        try:
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("ab") as output:
                self._watchdog = subprocess.Popen(
                    [sys.executable, "-P", "-m", "parserig.serving.workers.watchdog", *command],
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    env=environment,
                    start_new_session=True,
                )
        except OSError as error:
            raise InstrumentError(f"can't write {log}: {error.strerror}. Fix this and run again") from error

    def status(self) -> int | None:
        """None while it runs. 128 + n after signal n."""
        return self._watchdog.poll()

    def log_end(self) -> str:
        with suppress(OSError), self.log.open("rb") as log:
            return end_of(log)
        return "(the log is gone)"

    def stop(self) -> None:
        """Returns when its processes are gone, and so has their GPU memory."""
        assert self._watchdog.stdin
        if self._watchdog.stdin.closed:
            return
        self._watchdog.stdin.close()
        # A fork of the rig would hold the pipe open.
        self._watchdog.terminate()
        deadline = time.monotonic() + _STOP_SECONDS
        # The whole group, since the inner watchdog must finish its work even if the outer one was killed.
        with suppress(ProcessLookupError):
            while time.monotonic() < deadline:
                self._watchdog.poll()
                os.killpg(self._watchdog.pid, 0)
                time.sleep(0.02)
            os.killpg(self._watchdog.pid, signal.SIGKILL)
        self._watchdog.wait()
