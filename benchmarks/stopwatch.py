"""Runs one command, and times the `parserig.api` function that it calls. Usage: stopwatch.py FILE ARGUMENT..."""

import os
import resource
import sys
import time
from importlib import import_module


def cpu_seconds() -> float:
    """Of this process, and of the children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _note(file: str, *figures: float) -> None:
    with open(file, "a") as out:  # noqa: PTH123  (pathlib would add to the command's start)
        print(*figures, file=out)


def _time_function(name: str, file: str) -> None:
    module = import_module(f"parserig.api.{name}_command")
    function = getattr(module, name)

    def timed(*arguments: object, **options: object) -> object:
        clock, cpu = time.perf_counter(), cpu_seconds()
        result = function(*arguments, **options)
        _note(file, time.perf_counter() - clock, cpu_seconds() - cpu)
        return result

    setattr(module, name, timed)


def _watch(file: str) -> None:
    """Linux counts a parent's memory in its child's peak, so this small process starts the command."""
    clock = time.perf_counter()
    child = os.posix_spawn(sys.executable, [sys.executable, __file__, "--inside", file, *sys.argv[1:]], os.environ)
    _, status, used = os.wait4(child, 0)
    megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    _note(file, time.perf_counter() - clock, used.ru_utime + used.ru_stime, megabytes)
    sys.exit(os.waitstatus_to_exitcode(status))


def _run(file: str) -> None:
    from parserig.cli import main

    if not sys.argv[1].startswith("-"):
        _time_function("_".join(sys.argv[1 : 2 + (sys.argv[1] == "build")]), file)
    main()


if __name__ == "__main__":
    if (first := sys.argv.pop(1)) == "--inside":
        _run(sys.argv.pop(1))
    else:
        _watch(first)
