"""Workers in another environment. The rig's own Python plays that part."""

import base64
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

from parserig.api import models
from parserig.api.fetch_command import fetch
from parserig.core.documents import Document
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.models import registry
from parserig.serving.parse.pipeline import parse_with_all
from parserig.serving.recipe import Library
from parserig.serving.workers.environments import Environment
from parserig.serving.workers.pool import WorkerPool
from parserig.serving.workers.worker import Setup, Task
from tests import faulty_parser, guest_parser
from tests.support import write, write_pdf


class OwnEnvironment(Environment):
    def make(self):
        return Path(sys.executable).parent

    def download_size(self):
        return 0


LIBRARY = Library(OwnEnvironment("own", ("sample==1",)), {"sample/model": "main"})
RECIPE = replace(faulty_parser.RECIPE, start=guest_parser.start, library=LIBRARY)


def parse(fault):
    write("sample/model/config.json", "read with the weights")
    recipe, document = replace(RECIPE, settings={"fault": fault}), Document.at(write_pdf("a.pdf", "Text"))
    return parse_with_all([recipe], [document], Store(Path("runs")), Settings())[0]


def test_a_library_gets_its_weights_and_its_pins_are_its_identity():
    parsed = parse("")
    assert parsed.whole()[0].markdown == "read with the weights"
    assert (parsed.identity.revision, parsed.identity.settings["packages"]) == ("sample==1", ["sample==1"])


def test_a_library_has_no_network_and_failing_on_the_known_page_is_not_scored(stand_in):
    parsed = parse(stand_in.url)
    assert "can't read a known page" in parsed.fault and "no network" in parsed.fault
    assert (stand_in.bodies, parsed.parses, list(Path("runs").rglob("r0-*"))) == ([], [], [])


def test_a_worker_killed_for_memory_is_not_scored():
    parsed = parse("killed")
    assert "fewer --workers" in parsed.fault
    assert (parsed.parses, list(Path("runs").rglob("r0-*"))) == ([], [])


@pytest.mark.parametrize(("own_seconds", "expected"), [(b"0", ("stop", "0 1 2")), (b"60", ("timeout", ""))])
def test_questions_go_out_together_and_the_servers_time_is_not_the_pages(own_seconds, expected):
    all_asked = threading.Barrier(3)

    def answer(request):
        all_asked.wait(30)
        time.sleep(1.5 - request["number"] / 10)
        return str(request["number"])

    pool = WorkerPool(Setup(1, python=sys.executable, client="tests.guest_parser:start_client"))
    (outcome,) = pool.perform(Task(b"", "", picture="data:," + base64.b64encode(own_seconds).decode()), answer)
    pool.close()
    assert (outcome.attempt.finish_reason, outcome.attempt.raw) == expected


def test_fetch_gets_the_environment_and_the_weights(monkeypatch):
    monkeypatch.setitem(registry.RECIPES, "guest", "tests.test_guest_workers:RECIPE")
    assert models("guest").parsers[RECIPE.name].status.endswith("for weights of sample/model, own environment")
    write("sample/model/config.json", "{}")
    result = fetch("guest", suite=".", reader="none")
    assert result.complete
    assert {check.name for check in result.checks} >= {"own environment", "weights of sample/model"}
