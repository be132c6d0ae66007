"""Files as people have them, and the limits on them and on replies. All sample text is fictitious."""

import gzip
import os
import re
import resource
import struct
import time
import zlib
from pathlib import Path

import httpx
import pymupdf
import pytest
from PIL import Image

from parserig import api
from parserig.core.documents import find_documents
from parserig.core.errors import DocumentError, InputError
from parserig.core.records import MAX_REPLY_BYTES
from parserig.core.render import MAX_PAGES, open_pages
from parserig.core.settings import EndpointSettings
from parserig.serving.chat.connection import Connection
from parserig.serving.cluster.jobs import TimedOut
from tests.stand_in import completion
from tests.support import question, run_json, write, write_pdf, write_suite
from tests.test_render import encoded

TEXT_PARSER = "import pymupdf\ndef read(path):\n    return pymupdf.open(path)[0].get_text() or 'a picture'"


@pytest.fixture
def text_parser():
    write("text_parser.py", TEXT_PARSER)
    write("parserig.toml", "[recipes.text]\npython = 'text_parser:read'\ninput = 'pdf'")
    return "text"


def pages_in(data):
    return len(open_pages(write("file", data)).outline().sizes)


def test_a_pdf_that_is_cut_anywhere_does_not_pass_as_whole():
    whole = write_pdf("a.pdf", "one", "two", "three").read_bytes()
    for length in range(5, whole.rindex(b"startxref"), 7):
        with pytest.raises(DocumentError, match="cut off"):
            pages_in(whole[:length])


def test_a_cut_off_revision_does_not_pass_as_the_one_before():
    first = write_pdf("a.pdf", "one").stat().st_size
    with pymupdf.open("a.pdf") as pdf:
        pdf.new_page().insert_text((72, 72), "two")
        pdf.saveIncr()
    whole = Path("a.pdf").read_bytes()
    assert pages_in(whole) == 2
    with pytest.raises(DocumentError, match="cut off"):
        pages_in(whole[: first + 200])


def test_a_repaired_pdf_passes_only_if_it_lost_no_page():
    whole = write_pdf("a.pdf", "one", "two").read_bytes()
    for sound in (whole.replace(b"\n1 0 obj", b"\n" * 99 + b"1 0 obj"), whole + b"<html>" * 900, whole[:-6]):
        assert pages_in(sound) == 2
    with pymupdf.open("a.pdf") as pdf:
        lost = (pdf[1].xref, *pdf[1].get_contents())
    for number in lost:
        with pytest.raises(DocumentError, match="page 2 is missing"):
            pages_in(re.sub(rb"(?s)\n%d 0 obj.*?endobj" % number, b"", whole))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "fax"])
def test_a_cut_off_image_says_so(kind):
    noise = Image.frombytes("L", (40, 40), bytes(number**2 % 251 for number in range(1600)))
    frames = {"save_all": True, "append_images": [noise.convert("1")] * 2}
    options = {"TIFF": frames, "fax": frames | {"compression": "group4"}}.get(kind, {})
    whole = encoded(noise.convert("1") if options else noise, "TIFF" if options else kind, **options)
    assert pages_in(whole) == (3 if options else 1)
    for length in range(4, len(whole) - 25, 5):
        with pytest.raises(DocumentError, match="cut off"):
            pages_in(whole[:length])


def test_names_and_folders_as_people_have_them(text_parser):
    names = ["a b.PDF", "deep/er/a b.pdf", "договор 契約 عقد.pdf", "twin.pdf", "twin.Png", "-x; $(y).pdf", "v1.2.pdf"]
    for name in names:
        write_pdf(f"docs/{name}", f"Text {names.index(name)}")
    write_pdf(os.fsdecode(b"docs/caf\xe9.pdf"), "Latin-1")
    causes = {"empty.pdf": "empty", "page.pdf": "not a readable", "lfs.pdf": "git lfs pull"}
    for name, content in zip(causes, ("", "<html>", "version https://git-lfs.github.com/spec/v1"), strict=True):
        write(f"docs/{name}", content)

    parses = {each["doc"][5:]: each for each in run_json("parse", "docs", "--parser", text_parser)["documents"]}
    assert [parses[name]["markdown"] for name in names] == [f"Text {number}" for number in range(len(names))]
    assert parses["caf\ufffd.pdf"]["markdown"] == "Latin-1"
    assert all(cause in parses[name]["error"] for name, cause in causes.items())
    copies = [path.read_text() for path in Path("runs/markdown").rglob("*.md")]
    assert len(copies) == len(set(copies)) == len(names) + 1


def test_linked_folders_are_searched_once():
    write_pdf("docs/z/a.pdf", "a")
    write_pdf("elsewhere/b.pdf", "b")
    links = {"docs/b": "elsewhere", "docs/up": ".", "docs/alias": "docs/z", "elsewhere/loop": "elsewhere"}
    for link, target in links.items():
        Path(link).symlink_to(Path(target).absolute())
    assert find_documents([Path("docs")]) == [Path("docs/b/b.pdf"), Path("docs/z/a.pdf")]


def test_a_folder_that_cannot_be_listed_is_not_passed_over(monkeypatch):
    write_pdf("docs/a.pdf", "a")
    write_pdf("docs/shut/b.pdf", "b")

    def scandir(path, real=os.scandir):
        # File modes do not stop root.
        if str(path).endswith("shut"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(InputError, match="shut: Permission denied"):
        find_documents([Path("docs")])


@pytest.mark.slow
def test_a_thousand_pages_keep_their_order(text_parser):
    texts = [f"Page {number}" for number in range(1000)]
    (parse,) = api.parse(write_pdf("long.pdf", *texts), text_parser).documents
    assert (parse.status, parse.markdown.split("\n\n")) == ("ok", texts)


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def test_files_past_the_limits_are_refused_under_a_cap_on_memory_and_time(text_parser):
    png = bytearray(encoded(Image.new("RGB", (1, 1)), "PNG"))
    png[16:24] = struct.pack(">II", 60_000, 60_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    write("docs/a.png", bytes(png))

    count = 10 * MAX_PAGES
    tags = b"".join(struct.pack("<HHII", tag, 4, 1, 1) for tag in (256, 257, 262, 273, 279))
    frames = (
        b"\5\0" + tags + struct.pack("<I", (8 + 66 * number) * (number < count)) for number in range(1, count + 1)
    )
    write("docs/b.tif", b"II*\0\x08\0\0\0" + b"".join(frames))

    with pymupdf.open(write_pdf("docs/c.pdf", "one")) as pdf:
        tree = int(pdf.xref_get_key(pdf.pdf_catalog(), "Pages")[1].split()[0])
        page = pdf.xref_object(pdf[0].xref)
        kids = [pdf.get_new_xref() for _ in range(MAX_PAGES + 1)]
        for kid in kids:
            pdf.update_object(kid, page)
        pdf.update_object(tree, f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(f'{kid} 0 R' for kid in kids)}]>>")
        data = pdf.tobytes()
    write("docs/c.pdf", data)
    write_pdf("docs/d.pdf", "Fine")

    parses = run_json("parse", "docs", "--parser", text_parser, preexec_fn=capped)["documents"]
    limits = [re.search(r"past the limit of \S+ (\w+)", each["error"])[1] for each in parses[:3]]
    assert (limits, parses[3]["markdown"]) == (["pixels", "pages", "pages"], "Fine")


@pytest.mark.parametrize(
    "table",
    [
        "command = 'yes {pdf}'",
        "command = 'yes {pdf} > {output}'",
        "command = 'yes {pdf} >&2'",
        "python = 'wordy:read'",
    ],
)
def test_a_programs_endless_output_fails_its_page(table):
    write("wordy.py", f"def read(path):\n    return 'é' * {MAX_REPLY_BYTES // 2 + 1}")
    write("parserig.toml", f"[recipes.mine]\n{table}")
    (parse,) = run_json("parse", write_pdf("a.pdf", "Text"), "--parser", "mine", preexec_fn=capped)["documents"]
    assert (parse["status"], "past the limit of 20 MB" in parse["error"]) == ("failed", True)


def test_an_endpoints_oversized_reply_costs_only_its_page_or_question(stand_in):
    huge = 200, gzip.compress(b" " * 2 * MAX_REPLY_BYTES, 1), {"Content-Encoding": "gzip"}
    stand_in.reply = lambda _: huge if len(stand_in.bodies) == 1 else completion("Text")
    arguments = ["parse", write_pdf("a.pdf", "One", "Two"), "--parser", stand_in.reader]
    (parse,) = run_json(*arguments, preexec_fn=capped)["documents"]
    assert (parse["status"], parse["markdown"]) == ("partial", "Text")
    assert "past the limit of 20 MB" in parse["error"]

    stand_in.reply = lambda body: huge if "Question 0" in str(body) else completion('{"total": "12"}')
    write_suite([question(number, {"total": "12"}, "a.pdf") for number in range(2)])
    write("saved/a.md", "total: 12")
    result = api.qa("suite", predictions={"saved": "saved"}, reader=stand_in.reader)
    fields = result.parsers["saved"].fields
    assert (result.complete, fields.correct, fields.total) == (True, 1, 2)


def test_a_reply_that_trickles_for_ever_times_out(stand_in, monkeypatch):
    def trickle():
        for _ in range(500):
            time.sleep(0.01)
            yield b" "

    transport = httpx.MockTransport(lambda _: httpx.Response(200, content=trickle()))
    monkeypatch.setattr(Connection, "_new_client", lambda _: httpx.Client(transport=transport))
    with pytest.raises(TimedOut, match=r"within 0\.1 s"):
        Connection(stand_in.url, EndpointSettings(attempts=1), 1, timeout=0.1).complete({})
