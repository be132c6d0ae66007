"""The types of answer fields, and the template that shows them to a reader."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

Kind = Literal["string", "number", "integer", "boolean", "date", "enum", "list", "object"]

_SPELLINGS: dict[Kind, str] = {
    "string": "string",
    "number": "number",
    "integer": "integer",
    "boolean": "boolean",
    "date": "date string YYYY-MM-DD",
    "list": "list of strings",
    "object": "object",
}
_PLACEHOLDERS: dict[Kind, str] = {
    "string": "string str text",
    "integer": "integer int digit digits year qty quantity count",
    "number": "number decimal float amount money cost price fee balance total subtotal premium payment deposit "
    "percent percentage rate",
    "date": "date mm/dd/yyyy mm-dd-yyyy yyyy-mm-dd yyyy/mm/dd",
    "boolean": "boolean bool",
    "list": "list",
}
KIND_BY_NAME: dict[str, Kind] = {
    **{word: kind for kind, words in _PLACEHOLDERS.items() for word in words.split()},
    **{spelling.lower(): kind for kind, spelling in _SPELLINGS.items()},
}
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class FieldType(Struct, frozen=True):
    kind: Kind
    options: tuple[str, ...] = ()
    nullable: bool = False
    # False when a template left the type out and it was taken from the gold.
    declared: bool = True

    def __str__(self) -> str:
        spelled = f"one of: {' | '.join(self.options)}" if self.kind == "enum" else _SPELLINGS[self.kind]
        return spelled + (" | null" if self.nullable else "")


@lru_cache(maxsize=1024)
def parse_type(spelled: str) -> FieldType | None:
    """Read a type or a `response_format` placeholder. None for a name that is neither."""
    text = spelled.strip()
    is_enum = text.lower().startswith("one of:")
    parts = [part.strip() for part in text[len("one of:") if is_enum else 0 :].split("|") if part.strip()]
    nullable = any(part.lower() == "null" for part in parts)
    options: dict[str, str] = {}
    for part in parts:
        if part.lower() != "null":
            options.setdefault(part.lower(), part)
    if not is_enum and set(options) == {"true", "false"}:
        return FieldType("boolean", nullable=nullable)
    if len(options) > 1 or (is_enum and options):
        return FieldType("enum", tuple(options.values()), nullable)
    kind = KIND_BY_NAME.get(next(iter(options), "string"))
    return FieldType(kind, nullable=nullable) if kind else None


def type_of(gold: object, declared: bool = True) -> FieldType:
    """The type that a gold value implies. Never nullable, which would tell the reader that it is blank."""
    kinds: dict[type, Kind] = {bool: "boolean", int: "number", float: "number", list: "list", dict: "object"}
    is_date = isinstance(gold, str) and ISO_DATE.fullmatch(gold)
    return FieldType("date" if is_date else kinds.get(type(gold), "string"), declared=declared)


def object_schema(members: Mapping[str, Any]) -> dict[str, Any]:
    """A JSON schema for a reply that has all these members and no other."""
    return {"type": "object", "properties": dict(members), "required": list(members), "additionalProperties": False}


def write_template(types: Mapping[str, FieldType]) -> str:
    lines = (f"  {json.dumps(key, ensure_ascii=False)}: <{field}>" for key, field in types.items())
    return "{\n" + ",\n".join(lines) + "\n}"
