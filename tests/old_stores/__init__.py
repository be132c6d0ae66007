"""A store of each format that was ever written, with the files that it was made from. All of it is fictitious."""

from pathlib import Path
from unittest.mock import patch

from parserig import api
from parserig.api.pair_command import pair
from parserig.api.redline_command import redline
from parserig.eval.pair_track.known_pages import KnownPage

FORMAT_1 = Path(__file__).with_name("format-1")
# A reserved name, which belongs to no host.
URL = "http://models.invalid/v1"


# The self-test's PDF names PyMuPDF's version, and a new file is a new question for the judge.
@patch.object(KnownPage, "as_pdf", lambda _: Path("suite/docs/d0.pdf").read_bytes())
def score_all_tracks():
    """In a copy of the fixture's folder."""
    served, model, saved = {"endpoint": URL}, f"m@{URL}", {"saved": "saved"}
    return {
        "qa": api.qa("suite", "chandra-2", predictions=saved, reader=model, **served),
        "layout": api.layout("layout/truth.json", "layout/saved.json", "chandra-2", **served),
        "redline": redline("redline", "chandra-2", predictions=saved, reader=model, judge=model, **served),
        "pair": pair("suite/docs", "saved", "chandra-2", predictions=saved, judge=model, **served),
    }
