"""`parserig demo`: the main job on a built-in sample."""

from pathlib import Path

from msgspec import Struct

from parserig.api.build_negotiation_command import build_negotiation
from parserig.api.build_redline_command import build_redline
from parserig.api.layout_command import layout
from parserig.api.qa_command import qa
from parserig.api.redline_command import redline
from parserig.api.report_command import ReportResult, report
from parserig.core.extras import has_local_extra, install_line
from parserig.core.files import PathLike, write_atomically
from parserig.core.protocol import Protocol
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.corpus.redline import office
from parserig.eval.qa_track.results import QAResult
from parserig.eval.redline_track.results import RedlineResult
from parserig.layout.results import LayoutResult

PARSERS = ("pymupdf", "rapidocr")


class DemoResult(Struct):
    suite: str
    qa: QAResult
    layout: LayoutResult
    redline: RedlineResult | None = None
    report: ReportResult | None = None
    # Why a track was left out.
    notes: list[str] = []


def redline_demo(
    folder: Path, reader: str | None, out: PathLike | None, concurrency: int | None, details: bool
) -> RedlineResult:
    """Negotiate the sample contract and score its last draft. Only a reader that the user names is asked."""
    from parserig.corpus.redline.sample import sample_contract

    write_atomically(contract := folder / "word" / "supply.docx", sample_contract())
    build_redline(list(build_negotiation(contract, contract.parent).drafts)[-1], folder)
    return redline(folder, PARSERS, reader=reader or "none", out=out, concurrency=concurrency, details=details)


def demo(
    *,
    reader: str | None = None,
    protocol: Protocol | str | None = None,
    out: PathLike | None = None,
    concurrency: int | None = None,
    details: bool = False,
) -> DemoResult:
    """Write the sample suite into the store, run both CPU parsers through each track, and write the report."""
    from parserig.corpus.sample import LAYOUT_TRUTH, write_sample

    settings, notes = load_settings(out=out, reader=reader), []
    if not (settings.reader or has_local_extra()):
        reader = "none"
        notes.append(f"No reader was asked, so QA shows value recall alone. For the reader, {install_line('local')}.")
    suite = Store(Path(settings.out)).root / "demo-suite"
    write_sample(suite)
    result = DemoResult(
        str(suite),
        qa(suite, PARSERS, reader=reader, protocol=protocol, out=out, concurrency=concurrency, details=details),
        layout(suite / LAYOUT_TRUTH, parsers=PARSERS, protocol=protocol, out=out, details=details),
        notes=notes,
    )
    try:
        result.redline = redline_demo(suite.with_name("demo-redline"), reader, out, concurrency, details)
    except office.NotInstalledError as error:
        result.notes.append(f"The redline track is left out. {error}")
    result.report = report(out)
    return result
