"""The benchmark of every command still runs, and leaves none out unsaid. Its figures are not judged."""

import re
import subprocess
import sys

from parserig import api
from tests.support import ROOT


def test_each_command_is_a_job_or_is_named_as_left_out():
    jobs = set(re.findall(r'Job\("([a-z ]+)"', (ROOT / "benchmarks/workloads.py").read_text()))
    commands = {name.replace("_", " ") for name in api.__all__ if name.islower()}
    assert commands - jobs == {"head", "scripts"}


def test_a_part_times_its_command_and_its_function():
    command = [sys.executable, ROOT / "benchmarks/every_command.py", "sheet", "--scale", "0.01"]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    row = next(line for line in table.splitlines() if "build sheet" in line)
    _, _, size, seconds, _, megabytes, inside, _ = (cell.strip() for cell in row.strip("|").split("|"))
    assert size == "6 rows"
    assert float(inside) < float(seconds)
    assert float(megabytes) > 0
