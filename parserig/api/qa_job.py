"""What `ray job submit eval/qa.py` does with no arguments."""

from pathlib import Path
from typing import Any

from parserig.api.arguments import BASELINES, DEFAULT_SUITE
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.models.registry import parser_names
from parserig.serving.cluster.ray_job import lasting_folder


def job_defaults(suite: str | None, out: str | None, names_a_row: bool) -> dict[str, Any]:
    """Arguments for `qa`. The parsers are those of parserig.toml; else those in the store; else the baselines."""
    settings, folder = load_settings(suite=suite, out=out), lasting_folder()
    suite = settings.suite or DEFAULT_SUITE
    # Ray's copy lacks what git ignores.
    defaults: dict[str, Any] = {
        "suite": str(folder / suite) if not Path(suite).exists() and (folder / suite).exists() else suite,
        "out": folder / settings.out,
    }
    if not (names_a_row or settings.parsers):
        stored = {parser.name for parser in Store(defaults["out"]).parsers()}
        defaults["parsers"] = [name for name in parser_names(settings) if name in stored] or BASELINES
    return defaults
