"""`parserig head`, `ray job submit eval/qa.py` and Ray's faults, on real Ray with the stand-in for vLLM."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import psutil
import pytest

from parserig.core.settings import Settings
from parserig.serving.cluster.jobs import Node
from parserig.serving.cluster.ray_probe import try_ray
from parserig.serving.cluster.ray_settings import node_environment
from parserig.serving.workers.processes import Guarded
from tests.served import QA, Project, assert_no_process_is_left, listening_beyond_loopback, wait_until
from tests.support import PARSERIG, ROOT, run, run_json

pytestmark = [pytest.mark.isolated, pytest.mark.slow]
RAY = str(Path(sys.executable).with_name("ray"))
MAY_JOIN = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
UNBUFFERED = {"PYTHONUNBUFFERED": "1"}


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


def test_a_cluster_that_has_scaled_to_zero_gets_the_claim_and_runs_it_when_a_node_joins(monkeypatch):
    project = Project(pages=2)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    for name, value in (node_environment("127.0.0.1") | {"RAY_AUTH_MODE": "disabled"}).items():
        monkeypatch.setenv(name, value)
    start = [RAY, "start", "--block", "--node-ip-address=127.0.0.1", "--object-store-memory=100000000"]
    head = ["--head", "--port=6400", "--num-cpus=0", "--num-gpus=0", "--include-dashboard=false"]

    def status():
        return subprocess.run([RAY, "status", "--address=127.0.0.1:6400"], capture_output=True, text=True).stdout

    with ExitStack() as running:
        temporary = running.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
        running.callback(
            (
                node := Guarded([*start, *head, f"--temp-dir={temporary}"], os.environ | UNBUFFERED, Path("head.log"))
            ).stop
        )
        wait_until(lambda: "Ray runtime started" in node.log.read_text())
        monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:6400")
        with project.start(*QA, "--json") as driver:
            # This is what an autoscaler acts on.
            wait_until(lambda: re.search(r"'GPU': 1.*'memory'|'memory'.*'GPU': 1", status()))
            worker = [
                "--address=127.0.0.1:6400",
                "--node-ip-address=127.0.0.2",
                "--num-cpus=2",
                "--num-gpus=1",
                f"--memory={20 << 30}",
            ]
            running.callback(Guarded([*start, *worker], os.environ | MAY_JOIN, Path("worker.log")).stop)
            project.assert_whole(json.loads(driver.communicate(timeout=120)[0]))


def test_a_start_that_fails_is_tried_again_and_its_logs_are_kept(monkeypatch):
    # The first `ray start` dies as it does when its agent is late.
    script = f'if [ "$1" = start ] && mkdir tried; then echo "Timed out waiting for file"; exit 1; fi; exec {RAY} "$@"'
    monkeypatch.setattr("parserig.serving.cluster.ray_node._RAY", ["sh", "-c", script, "-"])
    assert try_ray(Node("n", 2, 8 << 30, 0), Path("logs"), Settings()) == "it started, and ran an actor on the CPU"
    (log,) = Path("logs").glob("ray-*/*.log")
    assert "Timed out waiting" in log.read_text()
    assert_no_process_is_left()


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
