"""The settings that keep Ray from calling outside, and from listening there."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from parserig.core.errors import InputError
from parserig.core.extras import install_line
from parserig.core.files import write_atomically
from parserig.serving.workers.processes import HOME_VARIABLE

# A custom resource that marks the clusters which the rig starts. No node will join those.
FIXED_SIZE = "parserig_fixed_size"
_SILENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # A head still reports that reports are off. What is no URL opens no socket.
    "RAY_USAGE_STATS_REPORT_URL": "off",
    # Under `uv run`, Ray would copy the project and install it again for each job.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
# Works on Linux too. Without it Ray finds its address by way of 8.8.8.8, and listens on that one.
_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def require_ray() -> None:
    if not find_spec("ray"):
        raise InputError(f"this needs the `ray` extra: {install_line('ray')}")


def driver_environment(address: str) -> dict[str, str]:
    return _SILENT | (_LOOPBACK_ONLY if address.startswith(("127.", "localhost")) else {})


def _own_home() -> dict[str, str]:
    """Ray probes the clouds' metadata addresses unless this file is in its home. Caches stay where they were."""
    home = platformdirs.user_cache_path("parserig") / "ray-home"
    write_atomically(home / "ray_bootstrap_config.yaml", b"{}\n")
    return {
        "HOME": str(home),
        HOME_VARIABLE: os.environ.get(HOME_VARIABLE) or str(Path.home()),
        "XDG_CACHE_HOME": str(platformdirs.user_cache_path()),
        "XDG_CONFIG_HOME": str(platformdirs.user_config_path()),
        "XDG_DATA_HOME": str(platformdirs.user_data_path()),
    }


def node_environment(host: str) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    # Jobs run the first Python on the head's path.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    return inherited | driver_environment(host) | _own_home() | {"PATH": path, "RAY_AUTH_MODE": "token"}
