"""How to install an extra, for the way that this copy was installed."""

import json
import shlex
from importlib.util import find_spec


def has_local_extra() -> bool:
    return all(map(find_spec, ("torch", "transformers", "llguidance")))


def install_line(extra: str) -> str:
    from importlib.metadata import distribution  # slow, and only an error needs it

    # Installers record where a package came from, without credentials (PEP 610).
    origin = json.loads(distribution("parserig").read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        return f'run `uv sync` in the clone, or `pip install -e ".[{extra}]"`'
    source = origin.get("url", "")
    if vcs := origin.get("vcs_info"):
        source = f"{vcs['vcs']}+{source}@{vcs['commit_id']}"
    requirement = f"parserig[{extra}] @ {source}" if source else f"parserig[{extra}]"
    return f"run `pip install {shlex.quote(requirement)}`"
