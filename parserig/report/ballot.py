"""The page on which people vote. It holds no parser's name and no verdict."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path

from PIL import Image

from parserig.core.errors import InputError
from parserig.core.keys import content_key
from parserig.eval.pair_track.results import PairResult
from parserig.eval.pair_track.votes import Comparison, as_tree
from parserig.report.offline import write_page


def check_ballot_path(path: Path) -> None:
    """A slip between --ballot and --votes must not overwrite someone's votes."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"--ballot {path}: name a file that ends in .html")


def _embedded(path: str) -> str:
    with Image.open(path) as image:
        image.save(packed := io.BytesIO(), "WEBP", quality=75, method=2)
    return "data:image/webp;base64," + base64.b64encode(packed.getvalue()).decode()


def write_ballot(path: Path, comparisons: Mapping[str, Comparison], size: int, result: PairResult) -> None:
    """Ids are hashes, so the first comparisons are a random sample."""
    judged = [(key, each) for key, each in comparisons.items() if each.page.score is not None][:size]
    if not judged:
        result.notes.append("No voting page was written, because no page was judged.")
        return
    images: dict[str, int] = {}
    items = []
    for key, each in judged:
        image = result.documents[each.page.doc].images[each.page.page].path
        texts = [text[: result.method.max_chars] for text in (each.left, each.right)]
        parses = [
            {"source": text, "tree": as_tree(text), "cut": text != whole}
            for text, whole in zip(texts, (each.left, each.right), strict=True)
        ]
        items.append({"id": key, "image": images.setdefault(image, len(images)), "parses": parses})
    data = {"key": content_key([key for key, _ in judged]), "images": list(map(_embedded, images)), "items": items}
    write_page(path, "ballot.html", "Which parse is truer to the page?", data)
    result.ballot = str(path.absolute())
