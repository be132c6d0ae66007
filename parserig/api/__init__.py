"""One function per command. Each returns the typed result that `--json` prints.

Options left as None come from parserig.toml. Bad input raises `InputError`.
"""

from parserig.api.demo_command import DemoResult, demo
from parserig.api.layout_command import layout
from parserig.api.models_command import ModelsResult, models
from parserig.api.parse_command import ParseResult, parse
from parserig.api.qa_command import qa
from parserig.core.errors import InputError, InstrumentError, RigError
from parserig.eval.qa_track.results import QAResult
from parserig.layout.results import LayoutResult

__all__ = [
    "DemoResult",
    "InputError",
    "InstrumentError",
    "LayoutResult",
    "ModelsResult",
    "ParseResult",
    "QAResult",
    "RigError",
    "demo",
    "layout",
    "models",
    "parse",
    "qa",
]
