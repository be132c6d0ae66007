"""The reader's reply: one sentence, and beside it a typed verdict, which is what is graded."""

import re
from typing import Any, Literal, NamedTuple, get_args

from parserig.core.fields import object_schema
from parserig.serving.chat.replies import json_object, without_thinking

Verdict = Literal["yes", "no", "value", "none", "cannot_tell"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

_CANNOT_TELL = "Verdict: can't tell."
# By their letters alone.
_SPELLINGS: dict[str, Verdict] = {
    **{verdict.replace("_", ""): verdict for verdict in VERDICTS},
    "canttell": "cannot_tell",
    "true": "yes",
    "false": "no",
}
# A member of JSON that does not parse, or a line such as "Verdict: no". A bare quote may be part of its text.
_MEMBER = re.compile(
    r"""(?:^|[{,])[ \t*"'-]*+(answer|verdict|value)[*"']*+:[ \t*"']*+(.*?)["']?
    (?=,\ ?["'](?:answer|verdict|value)["']|,?\ ?\r?$|(?<=["'])\ ?\})""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


class Reply(NamedTuple):
    sentence: str
    # None if the reader gave none, as behind an endpoint that ignores the schema.
    verdict: Verdict | None = None
    value: str = ""

    @property
    def text(self) -> str:
        """What is stored, shown and judged."""
        if self.verdict is None:
            return self.sentence
        stated = f"Verdict: {self.value.rstrip('.') if self.verdict == 'value' else self.verdict}."
        return f"{_CANNOT_TELL if self.verdict == 'cannot_tell' else stated} {self.sentence}".strip()


def abstains(text: str) -> bool:
    """Whether this is the text of a reply that can't tell."""
    return text.startswith(_CANNOT_TELL)


def reply_schema(verdicts: tuple[Verdict, ...] = VERDICTS, **string_limits: int) -> dict[str, Any]:
    """The sentence comes first, so that the verdict can follow from it."""
    string = {"type": "string", **string_limits}
    members = {"answer": string, "verdict": {"type": "string", "enum": list(verdicts)}}
    return object_schema(members | ({"value": string} if "value" in verdicts else {}))


def _as_text(member: object) -> str:
    if isinstance(member, bool):
        return "yes" if member else "no"
    if isinstance(member, list):
        return ", ".join(str(each) for each in member if isinstance(each, str | int | float))
    return str(member).strip() if isinstance(member, str | int | float) else ""


def _members(raw: str) -> dict[str, object]:
    given = {key.lower(): member for key, member in json_object(raw).items()}
    if given.keys() & {"answer", "verdict", "value"}:
        return given
    salvaged: dict[str, object] = {key.lower(): text for key, text in _MEMBER.findall(without_thinking(raw))}
    return salvaged if salvaged.get("verdict") else {}


def read_reply(raw: str) -> Reply:
    """Not every endpoint enforces a schema, so near misses are taken for what they plainly mean."""
    if not (given := _members(raw)):
        prose = without_thinking(raw).strip()
        return Reply(prose, "cannot_tell" if "cannot_tell" in prose else None)
    sentence, stated, value = (_as_text(given.get(key)) for key in ("answer", "verdict", "value"))
    if "verdict" in given and given["verdict"] is None and not value:
        return Reply(sentence, "cannot_tell")
    verdict = _SPELLINGS.get(re.sub(r"[\W_]", "", stated.lower())) if stated else "value"
    if verdict is None:
        # A verdict in its own words, such as "unknown" or "30 days", is prose like the rest.
        return Reply(". ".join(dict.fromkeys(filter(None, (stated, value, sentence)))))
    return Reply(sentence, verdict, value) if value or verdict != "value" else Reply(sentence)
