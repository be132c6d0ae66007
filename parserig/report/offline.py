"""Pages that open from disk and make no request: a template of `pages/`, with its style, script and data inside."""

from pathlib import Path

import jinja2
import msgspec
from markupsafe import Markup

from parserig.core.files import write_atomically

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("parserig.report", "pages"), autoescape=True, undefined=jinja2.StrictUndefined
)


def script_json(value: object) -> Markup:
    """No text in it can end its script element."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def write_page(path: Path, template: str, title: str, data: object, **values: object) -> None:
    """The template extends base.html, and its script finds `data` as DATA."""
    page = _TEMPLATES.get_template(template).render(title=title, data=script_json(data), **values)
    write_atomically(path, page.encode())
