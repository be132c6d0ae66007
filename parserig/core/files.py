"""Reading users' text and JSON files, and writing ours atomically."""

import json
import os
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from parserig.core.errors import InputError, InstrumentError

RECORDS_PER_BATCH = 4096

T = TypeVar("T")
PathLike = str | os.PathLike[str]


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error


def decode_text(data: bytes, path: Path) -> str:
    """UTF-8, -16 or -32, with or without a byte order mark. Legacy code pages can only be guessed."""
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from error


def read_text(path: Path) -> str:
    return decode_text(read_bytes(path), path)


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {next(key for key in keys if keys.count(key) > 1)!r} is given twice")
    return members


def load_json(text: str, **options: Any) -> Any:
    """JSON may spell half of a surrogate pair, which no file can hold. It becomes a question mark."""
    value = json.loads(text, **options)
    if "\\ud" in text or "\\uD" in text:
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return load_json(text, object_pairs_hook=_refuse_repeated_keys)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(
            f"{path}:{line}: not valid JSON ({error.msg} at column {error.colno}); correct the syntax"
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}:{first_line}: {error}; correct the JSON") from error


def convert(value: object, shape: type[T], where: str, fix: str) -> T:
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{where}: {error}; {fix}") from error


def read_json_lines(path: Path, shape: type[T], example: str, problems: list[str]) -> Iterator[tuple[str, T]]:
    """Each record with its `file:line`. Bad lines go to `problems`."""
    text = read_text(path)
    if re.match(r"\s*(\[|\{ *\n)", text):
        raise InputError(f"{path}:1: this is not JSON Lines; put each record on one line of its own, like {example}")
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            where = f"{path}:{number}"
            try:
                # Files joined with `cat` carry a byte order mark at each seam.
                value = parse_json(line.lstrip("\ufeff"), path, number)
                yield where, convert(value, shape, where, f"write each line like {example}")
            except InputError as error:
                problems.append(str(error))


def list_lines(text: str, member: str | None, count: int) -> list[int]:
    """The line on which each of the first items of a JSON list starts: the top list, or a member of the top object."""
    decode: Callable[[str, int], tuple[Any, int]] = json.JSONDecoder().raw_decode

    def skip(position: int, marks: str) -> int:
        while text[position] in marks or text[position].isspace():
            position += 1
        return position

    position = skip(0, "")
    if text[position] == "{":
        while True:
            key, position = decode(text, skip(position, "{,"))
            position = skip(position, ":")
            if key == member:
                break
            position = decode(text, position)[1]
    lines, line, counted_to = [], 1, 0
    position += 1
    for _ in range(count):
        position = skip(position, ",")
        line += text.count("\n", counted_to, position)
        lines.append(line)
        counted_to, position = position, decode(text, position)[1]
    return lines


def record_places(path: Path, member: str | None, indexes: Sequence[int]) -> list[str]:
    """`file:line: member[index]` for items of a JSON list, since a whole file is often one line."""
    lines = list_lines(read_text(path), member, max(indexes) + 1) if len(indexes) else []
    return [f"{path}:{lines[index]}: {member or 'record'}[{index}]" for index in indexes]


def _decode(data: bytes, shape: Any, path: Path, fix: str, member: str | None = None, first: int = 0) -> Any:
    try:
        return msgspec.json.decode(data, type=shape, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        where = f"{path}:1"
        if item := re.match(r"(?:\.(\w+))?\[(\d+)\]", place):
            where, place = record_places(path, item[1] or member, [first + int(item[2])])[0], place[item.end() :]
        field = place.strip(".`")
        raise InputError(f"{where}: {problem}{f' for {field}' if field else ''}; {fix}") from error


def decode_json(data: bytes, path: Path, shape: Any, fix: str) -> Any:
    """Decode straight into `shape`. The slower standard parser takes NaN and other encodings, and knows lines."""
    try:
        return _decode(data, shape, path, fix)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return _decode(msgspec.json.encode(parse_json(decode_text(data, path), path)), shape, path, fix)


def decode_batches(
    records: Sequence[msgspec.Raw], shape: Any, path: Path, member: str | None, fix: str
) -> Iterator[list[Any]]:
    """A long list a little at a time, since Python objects take several times the room of their JSON."""
    for first in range(0, max(len(records), 1), RECORDS_PER_BATCH):
        batch = b"[%b]" % b",".join(records[first : first + RECORDS_PER_BATCH])
        try:
            yield _decode(batch, list[shape], path, fix, member, first)
        except UnicodeDecodeError as error:
            raise InputError(f"{path}: this is not UTF-8 text; save the file as UTF-8") from error


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old file or the whole new one, whoever else is writing."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            scratch.write_bytes(data)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InstrumentError(
            f"can't write {path}: {error.strerror}. Finished work is kept; fix this and run again"
        ) from error
