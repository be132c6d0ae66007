"""A parser that does what a page's text says: crash, hang, raise, or return nothing."""

import os
import signal
import time
from pathlib import Path

from parserig.serving.recipe import LibraryRecipe


def start(settings, threads):
    if settings.get("broken"):
        raise ImportError("no such library")

    def read(pages, index):
        text = pages.as_pdf(index)[0].get_text().strip()
        with Path("calls.log").open("a") as log:
            log.write(f"{os.getpid()} {text}\n")
        print("noise on standard output")
        if text == "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        if text == "hang" and not Path("cured").exists():
            time.sleep(600)
        if text == "raise":
            raise ValueError("bad page")
        return "" if text == "nothing" else text

    return read


def decode(raw, page):
    page.markdown = raw


RECIPE = LibraryRecipe("faulty", "none", "none", (), {}, start, decode)
