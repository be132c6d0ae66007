"""`parserig head`, `ray job submit eval/qa.py` and Ray's faults, on real Ray with the stand-in for vLLM."""

import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest

from tests.served import QA, Project, assert_no_process_is_left, listening_beyond_loopback
from tests.support import PARSERIG, ROOT, run, run_json

pytestmark = [pytest.mark.isolated, pytest.mark.slow]
RAY = str(Path(sys.executable).with_name("ray"))


@contextmanager
def ray_head(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    monkeypatch.setenv("HOME", str(Path("../home").absolute()))
    with subprocess.Popen([*PARSERIG, "head", "--gpus", "2"], stdout=subprocess.PIPE, text=True) as head:
        try:
            said = "".join(head.stdout.readline() for _ in range(3))
            yield re.search(r"RAY_ADDRESS=(\S+)", said)[1]
        finally:
            head.send_signal(signal.SIGINT)
    assert head.returncode == 0
    assert_no_process_is_left()


def submit(*arguments):
    done = subprocess.run([RAY, "job", "submit", *arguments], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_job_as_typed_and_from_a_copy_of_the_folder(monkeypatch):
    project = Project(settings="parsers = ['chandra-2', 'pymupdf']\nconcurrency = 2")
    project.script(latency=0.3)
    Path("eval").mkdir()
    shutil.copy(ROOT / "eval/qa.py", "eval")
    with ray_head(monkeypatch):
        output = submit("eval/qa.py")
        assert re.search(r"chandra-2\W+100\.0", output), output
        assert listening_beyond_loopback() == []
        assert httpx.get("http://127.0.0.1:8265/api/jobs/", trust_env=False).status_code == 401
        assert {event["gpus"] for event in project.events("started")[:2]} == {"0", "1"}

        output = submit("--working-dir", ".", "--", "eval/qa.py", "--out", "other", "--reader", "none", "--limit", "1")
        assert f"The store is {Path('other').absolute()}" in output
        assert len(list(Path("other/results/qa").iterdir())) == 1
    assert len(project.stored()) == len(project.marks)


def test_a_killed_actor_is_replaced_and_a_killed_driver_leaves_no_server(monkeypatch):
    project = Project(pages=24)
    project.script(latency=0.5)
    with ray_head(monkeypatch) as address:
        monkeypatch.setenv("RAY_ADDRESS", address)
        assert "asks for 3 GPUs, and the Ray cluster has 2" in run(*QA, "--gpus", "3", status=2).stderr

        with project.start(*QA, "--gpus", "1") as driver:
            project.wait_for_pages()
            driver.kill()
        project.assert_no_server_is_left()

        with project.start(*QA, "--gpus", "1") as driver:
            project.wait_for_pages(len(project.stored()) + 1)
            driver.send_signal(signal.SIGINT)
            assert "Traceback" not in driver.communicate(timeout=60)[1]
        assert driver.returncode == 1
        project.assert_no_server_is_left()

        with project.start(*QA, "--json", "--gpus", "1") as driver:
            project.wait_for_pages(len(project.stored()) + 1)
            stored_before, asked_before = project.stored(), project.asked()
            # Two watchdogs stand between the server and its actor.
            psutil.Process(project.events("started")[-1]["pid"]).parents()[2].kill()
            output, log = driver.communicate(timeout=120)
        assert "a Ray actor was lost" in log
        project.assert_whole(json.loads(output))
        assert all(project.asked()[mark] == asked_before[mark] for mark in stored_before)
        assert_no_process_is_left(but=r"^(?!.*parserig\.serving\.workers\.worker)")
    # A finished run needs no cluster.
    project.assert_whole(run_json(*QA))
