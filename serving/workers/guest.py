"""The worker, as a script for another environment's Python. It gets parserig, and none of the packages beside that."""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

if __name__ == "__main__":
    spec = PathFinder.find_spec("parserig", [str(Path(__file__).parents[3])])
    assert spec and spec.loader
    sys.modules["parserig"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["parserig"])
    import_module("parserig.serving.workers.worker").main()
