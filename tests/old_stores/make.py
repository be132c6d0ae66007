"""Makes a fixture of today's store format. Never remake one that was released: add the next beside it.

    uv run python -m tests.old_stores.make tests/old_stores/format-N

It runs in Linux namespaces, which give the run a folder and a host name that belong to no machine.
"""

import os
import shutil
import sys
from pathlib import Path

from parserig.core.render import open_pages
from parserig.models.chandra import RECIPE
from tests import pair_support, test_redline_track
from tests.old_stores import score_all_tracks
from tests.stand_in import StandIn, completion, read_labelled_lines
from tests.stand_in_vllm import block
from tests.support import coco_boxes, coco_truth, question, write, write_lines, write_pdf, write_suite

PROJECT = Path("/srv/example")
PAYERS = ("Sample Mills", "Sample Yard")


def write_inputs():
    """Returns what the parser replies to each picture."""
    replies = {}

    def answered(path, text):
        replies[RECIPE.prepare(open_pages(Path(path)), 0, RECIPE.settings).url] = block(text)

    for number, payer in enumerate(PAYERS):
        name, clause = f"d{number}", test_redline_track.ORACLE.format(f"d{number}")
        answered(write_pdf(f"suite/docs/{name}.pdf", f"payer: {payer}"), f"payer: {payer}</p><p>quality 2")
        answered(write_pdf(f"redline/docs/{name}.pdf", clause), clause.replace("~~45~~", "<del>45</del>"))
        write(f"redline/oracle/{name}.md", clause)
        write(f"redline/blind/{name}.md", blind := clause.replace("~~", ""))
        write(f"saved/{name}.md", f"payer: {PAYERS[0]}\n\nquality 1\n\n{blind}")
    write_suite([question(number, {"payer": payer}) for number, payer in enumerate(PAYERS)])
    write_lines("redline/questions.jsonl", map(test_redline_track.row, ("d0", "d1")))

    boxes = [[20, 20, 160, 20], ("table", [20, 100, 160, 60])]
    write("layout/truth.json", coco_truth([boxes], (200, 200)))
    write("layout/saved.json", coco_boxes([boxes]))
    open_pages(Path("suite/docs/d0.pdf")).render(0, 72).crop((0, 0, 200, 200)).save("layout/p1.png")
    answered("layout/p1.png", f"payer: {PAYERS[0]}")
    return replies


def reply(body, pages):
    content = body["messages"][-1]["content"]
    if body["model"] == "chandra":
        return completion(pages[content[0]["image_url"]["url"]])
    if isinstance(content, list):
        return pair_support.knows_the_truth(body)
    return read_labelled_lines(body) if "payer" in str(body.get("response_format")) else test_redline_track.models(body)


def main(target):
    PROJECT.mkdir()
    os.chdir(PROJECT)
    pages = write_inputs()
    with StandIn() as server:
        server.models, server.reply = [{"id": "m"}, {"id": "chandra"}], lambda body: reply(body, pages)
        # As the proxy, it answers for a URL without a port of this run in it.
        os.environ.update(http_proxy=server.url.removesuffix("/v1"), no_proxy="", CUDA_VISIBLE_DEVICES="")
        assert all(result.complete for result in score_all_tracks().values())
    shutil.copytree(PROJECT, target, ignore=shutil.ignore_patterns(".gitignore", "images"))


if __name__ == "__main__":
    if sys.argv[-1] != "--inside":
        script = f'mount -t tmpfs tmpfs {PROJECT.parent} && hostname example && exec "$@"'
        unshare = ["unshare", "--map-root-user", "--mount", "--uts", "sh", "-c", script, "-"]
        os.execvp("unshare", [*unshare, sys.executable, "-m", __spec__.name, sys.argv[1], "--inside"])
    main(Path(sys.argv[1]).absolute())
