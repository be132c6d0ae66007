"""Where each row's numbers came from."""

from collections.abc import Iterator
from typing import Any

import msgspec

from parserig.eval.boards.board import Board, Standing


def _facts(standing: Standing) -> Iterator[tuple[str, str]]:
    source, origin = standing.source, standing.origin
    if parser := source.parser:
        yield "Model", f"{parser.model} at {parser.revision or 'an unstated revision'}"
        yield "Settings", msgspec.json.encode(parser.settings).decode()
    if source.path:
        yield "Saved output", source.path
    if source.data_hash:
        yield "Hash of its input", source.data_hash
    if (effort := standing.trail.effort) and effort.hardware:
        yield "Parsed on", "; ".join(effort.hardware)
    yield "Scored", f"{origin.time:%Y-%m-%d %H:%M} UTC by parserig {origin.rig_version}"
    yield "Command", standing.trail.command


def origins_of(board: Board[Any]) -> dict[str, list[tuple[str, str]]]:
    shared = [("Data", board.subject), ("Hash of the data", board.data_hash), ("Conditions", board.setting)]
    for role, model in {each.role: each.model for each in board.instruments}.items():
        revision = f" at {model.revision}" if model.revision else ""
        shared.append((role.capitalize(), f"{model.name}{revision}, on {model.backend}"))
    if prompt := getattr(board.result, "prompt_hash", None):
        shared.append(("Hash of the prompts", prompt))
    return {"": shared} | {each.name: list(_facts(each)) for each in board.standings}
