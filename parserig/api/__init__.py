"""One function per command. Each returns the typed result that `--json` prints.

Options left as None come from parserig.toml. Bad input raises `InputError`.
"""

import re
from importlib import import_module
from typing import TYPE_CHECKING

from parserig.core.errors import InputError, InstrumentError, RigError

if TYPE_CHECKING:
    from parserig.api.build_boxes_command import BuildBoxesResult, build_boxes
    from parserig.api.build_forms_command import BuildFormsResult, build_forms
    from parserig.api.build_negotiation_command import build_negotiation
    from parserig.api.build_questions_command import BuildQuestionsResult, build_questions
    from parserig.api.build_redline_command import build_redline
    from parserig.api.build_sheet_command import BuildSheetResult, build_sheet
    from parserig.api.check_command import CheckResult, check
    from parserig.api.compare_command import compare
    from parserig.api.demo_command import DemoResult, demo
    from parserig.api.doctor_command import DoctorResult, doctor
    from parserig.api.fetch_command import FetchResult, fetch
    from parserig.api.head_command import HeadResult, head
    from parserig.api.latency_command import latency
    from parserig.api.layout_command import layout
    from parserig.api.models_command import ModelsResult, models
    from parserig.api.pair_command import pair
    from parserig.api.parse_command import ParseResult, parse
    from parserig.api.qa_command import qa
    from parserig.api.redline_command import redline
    from parserig.api.report_command import ReportResult, report
    from parserig.api.review_command import ReviewResult, review
    from parserig.api.run_command import RunResult, run
    from parserig.api.scripts_command import ScriptsResult, scripts
    from parserig.api.smoke_command import SmokeResult, smoke
    from parserig.eval.boards.comparison import CompareResult
    from parserig.eval.latency_results import LatencyResult
    from parserig.eval.pair_track.results import PairResult
    from parserig.eval.qa_track.results import QAResult
    from parserig.eval.redline_track.build_results import BuildNegotiationResult, BuildRedlineResult
    from parserig.eval.redline_track.results import RedlineResult
    from parserig.layout.results import LayoutResult

__all__ = [
    "BuildBoxesResult",
    "BuildFormsResult",
    "BuildNegotiationResult",
    "BuildQuestionsResult",
    "BuildRedlineResult",
    "BuildSheetResult",
    "CheckResult",
    "CompareResult",
    "DemoResult",
    "DoctorResult",
    "FetchResult",
    "HeadResult",
    "InputError",
    "InstrumentError",
    "LatencyResult",
    "LayoutResult",
    "ModelsResult",
    "PairResult",
    "ParseResult",
    "QAResult",
    "RedlineResult",
    "ReportResult",
    "ReviewResult",
    "RigError",
    "RunResult",
    "ScriptsResult",
    "SmokeResult",
    "build_boxes",
    "build_forms",
    "build_negotiation",
    "build_questions",
    "build_redline",
    "build_sheet",
    "check",
    "compare",
    "demo",
    "doctor",
    "fetch",
    "head",
    "latency",
    "layout",
    "models",
    "pair",
    "parse",
    "qa",
    "redline",
    "report",
    "review",
    "run",
    "scripts",
    "smoke",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """A command's module loads on first use, so that each starts only what it needs."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        command = re.sub("(?<=[a-z])(?=[A-Z])", "_", name.removesuffix("Result")).lower()
        return getattr(import_module(f"{__name__}.{command}_command"), name)
