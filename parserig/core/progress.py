"""Progress, always on standard error."""

import sys
from typing import NoReturn

from tqdm import tqdm


def progress_bar(label: str, total: int, unit: str) -> "tqdm[NoReturn]":
    # A log file gets an update now and then, not ten a second.
    interval = 0.1 if sys.stderr.isatty() else 30
    return tqdm(desc=label, total=total, unit=unit, mininterval=interval, maxinterval=60, file=sys.stderr)


def say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)
