"""A model's reply without its packaging."""

from parserig.core.files import load_json


def without_thinking(reply: str) -> str:
    """Thinking comes first. A chat template may have opened it, and a cut-off reply never closes it."""
    _, closed, answer = reply.partition("</think>")
    if closed:
        return answer
    return "" if reply.lstrip().startswith("<think>") else reply


def json_object(reply: str) -> dict[str, object]:
    """The object in a reply, fenced or not; empty if there is none."""
    text = without_thinking(reply)
    try:
        found = load_json(text[text.find("{") : text.rfind("}") + 1], strict=False)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
