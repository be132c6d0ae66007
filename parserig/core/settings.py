"""Defaults from `parserig.toml` in the working folder, overridden by a command's options."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from parserig.core.errors import InputError, suggest
from parserig.core.files import convert, read_text
from parserig.core.protocol import Protocol

SETTINGS_FILE = Path("parserig.toml")
PASSWORD_VARIABLE = "PARSERIG_PASSWORD"

# In double quotes, TOML reads the backslashes of a Windows path as control characters.
PathText = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]+$")]
Count = Annotated[int, Meta(ge=1, le=4096)]
Seconds = Annotated[float, Meta(gt=0, le=1e6)]
Dollars = Annotated[float, Meta(ge=0, le=1e9)]


class EndpointSettings(Struct, frozen=True):
    # The name of the environment variable that holds the key; never the key.
    key_env: str | None = None
    # Change it when other weights are served under the same name and URL.
    revision: str | None = None
    timeout: Seconds | None = None
    attempts: Annotated[int, Meta(ge=1, le=20)] = 4
    body: dict[str, Any] = {}
    omit: list[str] = []


class ServerSettings(Struct, frozen=True):
    # An existing executable or container command, in place of an environment that the rig makes.
    command: str | list[str] | None = None
    tuning: list[str] = []
    environment: dict[str, str] = {}


class ModelServerSettings(ServerSettings, frozen=True):
    version: str | None = None
    revision: str | None = None
    flags: list[str] = []
    gpus: Count | None = None


class VllmSettings(ServerSettings, frozen=True):
    start_timeout: Seconds = 1800
    restarts: Annotated[int, Meta(ge=0, le=100)] = 3
    # By hub id or folder.
    models: dict[str, ModelServerSettings] = {}


class RecipeSettings(Struct, frozen=True, omit_defaults=True):
    """A parser of the user's own: a changed recipe, a model, a command or a function."""

    license: str | None = None
    revision: str | None = None
    settings: dict[str, Any] = {}

    base: str | None = None
    # A hub id, a folder of weights, or MODEL@URL.
    model: str | None = None
    prompt: str | None = None
    flags: list[str] = []
    vllm: str | None = None
    gpus: Count | None = None

    command: str | None = None
    # As `module:function`.
    python: str | None = None
    input: Literal["image", "pdf"] | None = None
    dpi: Annotated[int, Meta(ge=10, le=1200)] | None = None
    format: Literal["markdown", "html", "json"] | None = None
    labels: dict[str, str] = {}
    # Patterns of further files whose change makes it another parser.
    watch: list[str] = []


class ModelPrices(Struct, frozen=True):
    """Of one parser, reader or judge. They replace the hourly rates."""

    per_1k_pages: Dollars | None = None
    # For a million tokens.
    input: Dollars | None = None
    cached_input: Dollars | None = None
    output: Dollars | None = None
    # For an hour of one of its servers, with all that server's GPUs.
    server_hour: Dollars | None = None

    def __post_init__(self) -> None:
        if (self.input is None) != (self.output is None) or (self.input is None and self.cached_input is not None):
            raise ValueError("token prices need both `input` and `output`")
        if self.server_hour is not None and (self.per_1k_pages is not None or self.input is not None):
            raise ValueError("give `server_hour`, or prices for pages and tokens, but not both")


class Prices(Struct, frozen=True):
    # For one GPU, and for one core.
    gpu_hour: Dollars | None = None
    cpu_hour: Dollars | None = None
    # By the name of a row, a reader or a judge.
    models: dict[str, ModelPrices] = {}

    def of(self, name: str) -> ModelPrices:
        return {key.rstrip("/"): value for key, value in self.models.items()}.get(name, ModelPrices())


class Settings(Struct, frozen=True):
    out: PathText = "runs"
    suite: PathText | None = None
    layout_truth: PathText | None = None
    parsers: list[str] = []
    reader: str | None = None
    protocol: Protocol = Protocol.PARSERIG
    concurrency: Count | None = None
    workers: Count | None = None
    page_timeout: Seconds | None = None
    # Ask again for pages and questions that have failed by themselves on a sound server.
    retry_unanswered: bool = False
    gpus: Count | None = None
    endpoint: str | None = None
    endpoints: dict[str, EndpointSettings] = {}
    vllm: VllmSettings = VllmSettings()
    # From hub id to a folder that holds those weights.
    weights: dict[str, PathText] = {}
    recipes: dict[str, RecipeSettings] = {}
    prices: Prices = Prices()
    # For PDFs. It comes from an option or the environment, and goes only to the workers that open them.
    password: str | None = None

    def for_endpoint(self, url: str) -> EndpointSettings:
        return {key.rstrip("/"): value for key, value in self.endpoints.items()}.get(url, EndpointSettings())


def _refuse_unknown(table: object, shape: msgspec.inspect.Type, path: str = "") -> None:
    for name, value in table.items() if isinstance(table, Mapping) else ():
        if isinstance(shape, msgspec.inspect.DictType):
            _refuse_unknown(value, shape.value_type, f'{path}"{name}".')
        elif isinstance(shape, msgspec.inspect.StructType):
            members = {field.name: field.type for field in shape.fields}
            if name not in members:
                raise InputError(f"{SETTINGS_FILE}: unknown setting {path + name!r}; {suggest(name, members)}")
            _refuse_unknown(value, members[name], f"{path}{name}.")


def load_settings(**options: object) -> Settings:
    """Options that are None were not given."""
    try:
        table = tomllib.loads(read_text(SETTINGS_FILE)) if SETTINGS_FILE.exists() else {}
    except (ValueError, RecursionError) as error:
        raise InputError(f"{SETTINGS_FILE}: {error}; correct the TOML") from error
    if "password" in table:
        raise InputError(f"{SETTINGS_FILE}: a password is not kept in a file; give --password or {PASSWORD_VARIABLE}")
    if table:
        _refuse_unknown(table, msgspec.inspect.type_info(Settings))
    paths = {name: table[name] for name in ("out", "suite", "layout_truth") if isinstance(table.get(name), str)}
    table |= {name: os.path.expanduser(path) for name, path in paths.items()}  # noqa: PTH111  (Path would mangle hf://)
    saved = convert(table, Settings, str(SETTINGS_FILE), "see docs/settings.md")

    options["password"] = options.get("password") or os.environ.get(PASSWORD_VARIABLE) or None
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if isinstance(value, Path):
            given[name] = str(value)
        elif name == "protocol":
            given[name] = Protocol.named(str(value))
        elif name == "password" and any("\ud800" <= letter <= "\udfff" for letter in str(value)):
            raise InputError("the password is not UTF-8 text; set the terminal to UTF-8")
    return convert(msgspec.structs.asdict(saved) | given, Settings, "options", "see --help")
