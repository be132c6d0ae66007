"""`parserig demo`: the main job on a built-in sample."""

from pathlib import Path

from msgspec import Struct

from parserig.api.layout_command import layout
from parserig.api.qa_command import qa
from parserig.core.files import PathLike
from parserig.core.protocol import Protocol
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.eval.qa_track.results import QAResult
from parserig.layout.results import LayoutResult

PARSERS = ("pymupdf", "rapidocr")


class DemoResult(Struct):
    suite: str
    qa: QAResult
    layout: LayoutResult


def demo(
    *,
    reader: str | None = None,
    protocol: Protocol | str | None = None,
    out: PathLike | None = None,
    concurrency: int | None = None,
    details: bool = False,
) -> DemoResult:
    """Write the sample suite into the store, and run both CPU parsers through both tracks."""
    from parserig.corpus.sample import LAYOUT_TRUTH, write_sample

    suite = Store(Path(load_settings(out=out).out)).root / "demo-suite"
    write_sample(suite)
    return DemoResult(
        str(suite),
        qa(suite, PARSERS, reader=reader, protocol=protocol, out=out, concurrency=concurrency, details=details),
        layout(suite / LAYOUT_TRUTH, parsers=PARSERS, protocol=protocol, out=out, details=details),
    )
