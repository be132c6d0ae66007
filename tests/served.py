"""A project whose `vllm` is the stand-in, and what became of its runs. All sample text is fictitious."""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil

from parserig.core.render import open_pages
from parserig.models.chandra import RECIPE
from tests.stand_in_vllm import mark_of
from tests.support import PARSERIG, ROOT, question, write, write_pdf, write_suite

STAND_IN_COMMAND = [sys.executable, str(ROOT / "tests/stand_in_vllm.py")]
QA = ["qa", "suite", "--parser", "chandra-2", "--reader", "none", "--concurrency", "2"]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_no_process_is_left(but="^$"):
    """In an isolated test, where every process is one that it started."""
    deadline = time.monotonic() + 30
    while True:
        others = (each for each in psutil.process_iter(["cmdline"]) if each.pid not in (1, os.getpid()))
        commands = (" ".join(each.info["cmdline"] or ()) for each in others)
        if not (left := [command for command in commands if command and not re.search(but, command)]):
            return
        assert time.monotonic() < deadline, left
        time.sleep(0.1)


def listening_beyond_loopback():
    listening = [each for each in psutil.net_connections("tcp") if each.status == psutil.CONN_LISTEN]
    assert listening
    return [each for each in listening if each.laddr.ip not in ("127.0.0.1", "::1", "::ffff:127.0.0.1")]


class Project:
    """Each page's gold is the mark that the stand-in gives its pixels, so a reply to the wrong page scores 0."""

    def __init__(self, pages=12, settings=""):
        self.marks = []
        for number in range(pages):
            picture = RECIPE.prepare(
                open_pages(write_pdf(f"suite/docs/d{number}.pdf", f"Page {number}")), 0, RECIPE.settings
            )
            self.marks.append(mark_of(picture.url))
        write_suite([question(number, {"mark": mark}) for number, mark in enumerate(self.marks)])
        self.configure(settings)
        self.script()

    def configure(self, settings="", vllm=""):
        write(
            "parserig.toml",
            f"suite = 'suite'\n{settings}\n[vllm]\ncommand = {json.dumps(STAND_IN_COMMAND)}\n"
            f"environment = {{ STAND_IN = {json.dumps(str(Path('stand-in').absolute()))} }}\n{vllm}\n",
        )

    def script(self, **script):
        write("stand-in/script.json", script)

    def events(self, kind):
        log = Path("stand-in/events.jsonl")
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    def asked(self):
        return Counter(event["mark"] for event in self.events("asked"))

    def stored(self):
        texts = [path.read_text() for path in Path("runs/parses").rglob("r0-*.json")]
        return {mark for mark in self.marks if any(mark in text for text in texts)}

    def start(self, *arguments):
        return subprocess.Popen([*PARSERIG, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def wait_for_pages(self, count=2):
        wait_until(lambda: len(self.stored()) >= count)

    def assert_no_server_is_left(self):
        pids = [pid for event in self.events("started") for pid in (event["pid"], event["engine"])]
        assert pids
        wait_until(lambda: not any(map(is_running, pids)), 30)

    def assert_whole(self, result, finished_before=()):
        """The score of an unbroken run, with no finished page asked for twice."""
        row = result["parsers"]["chandra-2"]
        assert (result["complete"], row["failed_docs"], row["partial_docs"]) == (True, 0, 0)
        assert (row["value_recall"]["correct"], row["value_recall"]["total"]) == (len(self.marks),) * 2
        assert {mark: self.asked()[mark] for mark in finished_before} == dict.fromkeys(finished_before, 1)
        self.assert_no_server_is_left()
