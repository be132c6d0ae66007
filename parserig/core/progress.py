"""Progress, always on standard error."""

import io
import sys
from typing import NoReturn

from tqdm import tqdm


class _LogLines(io.TextIOBase):
    """A log can't be redrawn, so each update is a line."""

    def write(self, text: str) -> int:
        if line := text.replace("\x1b[A", "").strip():
            print(line, file=sys.stderr, flush=True)
        return len(text)


def progress_bar(label: str, total: int, unit: str) -> "tqdm[NoReturn]":
    if sys.stderr.isatty():
        return tqdm(desc=label, total=total, unit=unit, file=sys.stderr)
    line = "{desc}: {n_fmt}/{total_fmt} [{elapsed}<{remaining}, {rate_fmt}]"
    return tqdm(desc=label, total=total, unit=unit, mininterval=30, maxinterval=60, bar_format=line, file=_LogLines())


def say(text: str) -> None:
    # Not through tqdm's lock, since a signal handler may be speaking.
    print("\r\x1b[K" * sys.stderr.isatty() + text, file=sys.stderr, flush=True)
