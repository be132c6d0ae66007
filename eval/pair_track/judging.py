"""Puts the self-test and every pair to the judge in one go, so that a server starts once and never idles."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace
from PIL import Image

from parserig.core.documents import Document
from parserig.core.records import Attempt
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.eval.pair_track import self_test
from parserig.eval.pair_track.bouts import Bout, calls_of
from parserig.eval.pair_track.judge import judgment_of, request_for
from parserig.eval.pair_track.results import Judgment, PageImage, PairResult
from parserig.serving.chat.client import ask
from parserig.serving.chat.request import Backend
from parserig.serving.parse.page_images import page_images


def judge_bouts(
    result: PairResult,
    bouts: Sequence[Bout],
    documents: Mapping[str, Document],
    judge: Backend,
    test_size: str,
    store: Store,
    settings: Settings,
) -> str | None:
    """Returns the judge's fault, if it could not be reached."""
    planned, method = calls_of(bouts), result.method
    if not planned:
        return None
    pages = list(dict.fromkeys((call.page.doc, call.page.page) for call in planned))
    rendered = page_images([(documents[doc], page - 1) for doc, page in pages], method.longest_side, store, settings)
    images = dict(zip(pages, rendered, strict=True))
    for (doc, page), image in images.items():
        if not isinstance(image, str):
            with Image.open(image) as opened:
                result.documents[doc].images[page] = PageImage(str(image), opened.size)

    probes = self_test.probes(test_size, store, settings)
    calls, requests = [], [probe.request for probe in probes]
    for call in planned:
        image = images[call.page.doc, call.page.page]
        if isinstance(image, str):
            call.record(Judgment(call.shown[0], error=f"the page can't be drawn: {image}"))
            continue
        texts, is_pdf = call.bout.texts(call.page), call.page.doc.lower().endswith(".pdf")
        request = request_for(image, [texts[name] for name in call.shown], is_pdf, method.max_chars)
        calls.append(call)
        # Counted within its order, so that more repeats reuse the replies of fewer.
        requests.append(replace(request, repeat=call.turn // 2))

    def watch(index: int, attempt: Attempt) -> None:
        if index >= len(probes):
            call = calls[index - len(probes)]
            call.record(judgment_of(attempt, call.shown, call.bout.parser.name))

    def is_wanted(index: int) -> bool:
        return index < len(probes) or calls[index - len(probes)].is_wanted

    replies = ask(judge, requests, store, "judging", watch, is_wanted)
    for bout in bouts:
        bout.advance(waits=False)
    result.judge_usage = replies.usage
    result.self_test = self_test.grade(test_size, probes, replies.attempts[: len(probes)])
    return replies.fault
