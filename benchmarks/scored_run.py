"""A made-up QA run of any size, with every reply already in the store."""

import json
import random
from collections.abc import Sequence
from pathlib import Path

from parserig.core.origin import origin_now
from parserig.core.records import Attempt
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.eval.reader import choose_reader
from parserig.eval.suites.loading import load_suite
from parserig.serving.chat.client import ask
from parserig.serving.chat.request import Keep, Request


def write_scored_run(folder: Path, documents: int, parsers: int, model: str = "m@http://127.0.0.1:9/v1") -> list[str]:
    """A suite with RealDocBench's proportions, saved parses, and a store with a reply to every question."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(3000)]
    filler = [f"|{' '.join(rng.sample(words, 8))}|${rng.randrange(10**7) / 100:,.2f}|" for _ in range(20_000)]
    questions, arguments = [], [str(folder), "--out", str(folder / "runs"), "--reader", model]
    for number in range(documents * 7 // 3):
        gold = {"name": " ".join(rng.sample(words, 2)), "total": rng.randrange(10**6) / 100, "day": "2024-03-15"}
        tags = rng.sample(["checkbox_state", "table_structure", "form_region", "small_text"], 2)
        record = {"id": number, "doc": f"{number % documents}.pdf", "question": f"Question {number}?", "gold": gold}
        questions.append(record | {"domain": "abcd"[number % documents % 4], "tags": tags})
    (folder / "questions.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in questions))
    suite, store = load_suite(str(folder)), Store(folder / "runs")
    reader = choose_reader(suite, store, Settings(reader=model))
    requests = reader.requests("", suite.questions)
    for parser in range(parsers):
        (folder / f"p{parser}").mkdir()
        arguments += ["--predictions", f"p{parser}={folder}/p{parser}"]
        for document in range(documents):
            asked = suite.questions[document::documents]
            rows = rng.sample(filler, 60)
            rows += [f"**{each.gold['name']}** ${each.gold['total']:,.2f} 03/15/2024" for each in asked]
            text = "\n".join(rng.sample(rows, len(rows) - 6))
            (folder / f"p{parser}/{document}.md").write_text(text)
            requests += reader.requests(text, asked)

    def answer(batch: Sequence[Request], keep: Keep, *_: object) -> None:
        for index, request in enumerate(batch):
            gold = questions[int(request.prompt.split()[2][:-1])]["gold"]
            reply = gold | ({"name": rng.choice(words), "total": 1} if rng.random() < 0.3 else {})
            keep(index, Attempt(json.dumps(reply), "stop", 0.0), origin_now())

    reader.backend.answer = answer
    ask(reader.backend, requests, store, "made-up replies")
    return arguments
