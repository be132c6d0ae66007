"""Defaults from `parserig.toml` in the working folder, overridden by a command's options."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from parserig.core.errors import InputError, suggest
from parserig.core.files import convert, read_text
from parserig.core.protocol import Protocol

SETTINGS_FILE = Path("parserig.toml")

Count = Annotated[int, Meta(ge=1, le=4096)]
Seconds = Annotated[float, Meta(gt=0, le=1e6)]


class EndpointSettings(Struct, frozen=True):
    # The name of the environment variable that holds the key; never the key.
    key_env: str | None = None
    # Change it when other weights are served under the same name and URL.
    revision: str | None = None
    timeout: Seconds = 300
    attempts: Annotated[int, Meta(ge=1, le=20)] = 4
    body: dict[str, Any] = {}
    omit: list[str] = []


class Settings(Struct, frozen=True):
    out: str = "runs"
    suite: str | None = None
    parsers: list[str] = []
    reader: str | None = None
    protocol: Protocol = Protocol.PARSERIG
    concurrency: Count = 8
    workers: Count | None = None
    page_timeout: Seconds = 300
    endpoints: dict[str, EndpointSettings] = {}


def _refuse_unknown(table: object, shape: type[Struct]) -> None:
    for name in table if isinstance(table, Mapping) else ():
        if name not in shape.__struct_fields__:
            raise InputError(f"{SETTINGS_FILE}: unknown setting {name!r}; {suggest(name, shape.__struct_fields__)}")


def load_settings(**options: object) -> Settings:
    """Options that are None were not given."""
    try:
        table = tomllib.loads(read_text(SETTINGS_FILE)) if SETTINGS_FILE.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{SETTINGS_FILE}: {error}; correct the TOML") from error
    _refuse_unknown(table, Settings)
    saved = convert(table, Settings, str(SETTINGS_FILE), "see docs/settings.md")
    for endpoint in table.get("endpoints", {}).values():
        _refuse_unknown(endpoint, EndpointSettings)

    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if isinstance(value, Path):
            given[name] = str(value)
        elif name == "protocol":
            given[name] = Protocol.named(str(value))
    return convert(msgspec.structs.asdict(saved) | given, Settings, "options", "see --help")
