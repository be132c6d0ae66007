import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.stand_in import StandIn
from tests.support import downloaded

# Tests share the cores, so no thread may spin while it waits.
os.environ.update(OMP_WAIT_POLICY="PASSIVE", GOMP_SPINCOUNT="10000", KMP_BLOCKTIME="0")
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(config, items):
    if not os.environ.get("PARSERIG_TEST_ALL"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("PARSERIG_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skips are not allowed here: {report.longrepr}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """An isolated test runs again inside new namespaces, where its fixtures are made and every daemon ends with it."""
    if not item.get_closest_marker("isolated") or os.environ.get("PARSERIG_TEST_IS_ISOLATED"):
        return
    user = ["--map-root-user"] if os.geteuid() else []
    unshare = ["unshare", *user, "--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if not (shutil.which("ip") and shutil.which("unshare")) or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("needs `ip` and network namespaces")
    shell = ["bash", "-c", 'ip link set lo up; "$@"; exit', "-"]

    def run_inside():
        done = subprocess.run(
            [*unshare, *shell, sys.executable, "-m", "pytest", "-q", "-n0", "-p", "no:cacheprovider", item.nodeid],
            cwd=item.config.rootpath,
            env=os.environ | {"PARSERIG_TEST_IS_ISOLATED": "1", "HF_HUB_OFFLINE": "1"},
            capture_output=True,
            text=True,
            timeout=1200,
        )
        if done.returncode:
            pytest.fail(done.stdout + done.stderr, pytrace=False)
        if skipped := [line for line in done.stdout.splitlines() if line.startswith("SKIPPED")]:
            pytest.skip(skipped[0].partition(": ")[2])

    for model in item.get_closest_marker("isolated").kwargs.get("models", ()):
        downloaded(model)
    item.setup, item.runtest = lambda: None, run_inside


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    # The machine's own GPUs and cluster would change which reader and scheduler a test gets.
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stand_in():
    with StandIn() as server:
        yield server
