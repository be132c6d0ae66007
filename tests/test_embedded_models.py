"""Real weights on transformers."""

import json
from datetime import date
from pathlib import Path

import pytest
from PIL import Image

from parserig import api
from parserig.core.documents import Document
from parserig.core.errors import InputError
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.eval import small_reader
from parserig.eval.suites.loading import load_suite
from parserig.serving.chat.client import ask, open_backend
from parserig.serving.chat.request import Request
from parserig.serving.parse.page_images import page_images
from tests.support import downloaded, question, run, run_json, write, write_pdf, write_suite

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
TINY_VLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.mark.slow
def test_packed_prompts_decode_as_transformers_does_one_by_one(monkeypatch):
    folder = downloaded(TINY)
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from parserig.serving.chat import packed_decoder

    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    start = "Notes. The cat is red. The dog is blue. The cow is green.\n"
    prompts = [tokenizer.encode(start + end) for end in ("The dog is", "Count: one, two,", "As we said above, the cow")]
    expected = [
        model.generate(torch.tensor([each]), max_new_tokens=6, do_sample=False)[0, len(each) :].tolist()
        for each in prompts
    ]
    monkeypatch.setattr(packed_decoder, "PACK_SIZE", 2)
    jobs = [packed_decoder.Job(each, packed_decoder.grammar_of(Request("", None, "")), 6) for each in prompts]
    done = list(packed_decoder.PackedDecoder(model, tokenizer).decode(jobs))
    assert [job.output for job in done] == expected
    assert [job.cached_tokens > 10 for job in done] == [False, True, True]


def test_packed_prompts_keep_qwens_positions_after_an_image():
    import torch
    from transformers import AutoTokenizer, Qwen2VLConfig, Qwen2VLForConditionalGeneration

    from parserig.serving.chat.packed_decoder import Job, PackedDecoder, grammar_of

    tokenizer = AutoTokenizer.from_pretrained(downloaded(TINY))
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    text = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "vocab_size": len(tokenizer)}
    text |= {"num_attention_heads": 2, "num_key_value_heads": 2, "rope_parameters": rope, "initializer_range": 0.5}
    vision = {"depth": 1, "embed_dim": 16, "hidden_size": 32, "num_heads": 2}
    torch.manual_seed(0)
    config = Qwen2VLConfig(text_config=text, vision_config=vision, image_token_id=5, vision_start_token_id=4)
    model = Qwen2VLForConditionalGeneration(config).eval()
    image = {"pixel_values": torch.randn(64, 3 * 2 * 14 * 14), "image_grid_thw": torch.tensor([[1, 8, 8]])}
    prompts = [[100, 4, *[5] * 16, 6, 200, *end] for end in ([300, 301], [400, 401, 402])]
    rows = [torch.tensor([prompt]) for prompt in prompts]
    inputs = [image | {"input_ids": row, "mm_token_type_ids": (row == 5).int()} for row in rows]
    expected = [model.generate(**each, max_new_tokens=4, do_sample=False)[0, -4:].tolist() for each in inputs]
    jobs = [Job(prompt, grammar_of(Request("", None, "")), 4) for prompt in prompts]
    assert [job.output for job in PackedDecoder(model, tokenizer).decode(jobs, inputs[0])] == expected


@pytest.mark.slow
def test_any_hub_model_is_held_to_the_schema_and_a_long_document_is_not_cut():
    downloaded(TINY)
    properties = {"colour": {"enum": ["red", "blue"]}, "sure": {"type": "boolean"}}
    schema = {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
    requests = [
        Request("Answer in JSON.", text, "What colour is the cat?", schema)
        for text in ("The cat is red.", "word " * 9000)
    ]
    backend = open_backend(TINY, Settings())
    short, long = ask(backend, requests, Store(Path("runs")), "test").attempts
    assert list(json.loads(short.raw)) == ["colour", "sure"]
    assert (short.finish_reason, long.finish_reason, len(backend.identity.revision)) == ("stop", "too_long", 40)


def test_each_page_is_rendered_once_and_a_bad_file_says_why():
    good, bad = Document.at(write_pdf("a.pdf", "One", "Two")), Document.at(write("bad.pdf", "no PDF"))
    pages, store = [(good, 0), (good, 1), (good, 0), (bad, 0)], Store(Path("runs"))
    one, two, again, error = page_images(pages, 400, store, Settings())
    assert one == again and one.read_bytes() != two.read_bytes() and "not a readable" in error
    assert Image.open(one).size == (283, 400)
    whole, stamp = two.read_bytes(), one.stat().st_mtime_ns
    two.write_bytes(whole[:50])
    page_images(pages, 400, store, Settings())
    assert (two.read_bytes(), one.stat().st_mtime_ns) == (whole, stamp)


@pytest.mark.slow
def test_a_vision_model_answers_from_the_image_and_a_text_model_is_refused():
    downloaded(TINY), downloaded(TINY_VLM)
    store = Store(Path("runs"))
    for colour in ("red", "blue"):
        Image.new("RGB", (400, 100), colour).save(f"{colour}.png")
    images = page_images([(Document.at(Path(name)), 0) for name in ("red.png", "blue.png")], 400, store, Settings())
    properties = {"colour": {"enum": ["red", "green", "blue"]}}
    schema = {"type": "object", "properties": properties, "required": ["colour"], "additionalProperties": False}
    prompts = ("What colour is the image?", "Name the colour of this <image>.")
    requests = [Request("Answer in JSON.", None, text, schema, images=(each,)) for each in images for text in prompts]
    requests.append(Request("Answer in JSON.", "The gate is green.", "What colour is the gate?", schema))
    attempts = ask(open_backend(TINY_VLM, Settings()), requests, store, "test").attempts
    assert [json.loads(each.raw)["colour"] for each in attempts] == ["red", "red", "blue", "blue", "green"]
    assert attempts[1].cached_tokens > 300
    with pytest.raises(InputError, match="can't see images"):
        ask(open_backend(TINY, Settings()), requests, store, "test")


@pytest.mark.slow
def test_the_default_reader_gives_every_type_and_only_quotes():
    downloaded(small_reader.MODEL, small_reader.REVISION)
    gold = {
        'payer "name"': "Zoë Sample",
        "total": 1234.5,
        "boxes": 3,
        "due": "2031-03-15",
        "mode": "sea",
        "goods": ["tea"],
        "paid": True,
    }
    types = {"boxes": "integer", "mode": "one of: air | sea"}
    suite = write_suite([question(1, gold, types=types) | {"question": "Give the payer's name and the other details."}])
    text = "Payer name: **Zoë Sample**\nTotal: $1,234.50\nBoxes: 3\nDue: March 15, 2031\n"
    text += 'Mode: sea\nGoods: tea\nPaid: yes\n"\\ <|end_of_text|>'
    write("p/d1.md", text)
    result = api.qa(suite, predictions={"p": "p"}, protocol="realdocbench", details=True)
    assert result.parsers["p"].details[0].answer == gold
    assert result.floor.details[0].answer["total"] is None


def test_the_default_readers_grammar_takes_a_long_ledger():
    import llguidance.hf
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(downloaded(small_reader.MODEL, small_reader.REVISION))
    ledger = "\n".join(f"|{date.fromordinal(730_000 + row):%d %b %Y}|{row * 37.01:,.2f}|" for row in range(3000))
    (asked,) = load_suite(str(write_suite([question(1, {"day": "2000-01-01", "sum": 1})]))).questions
    (request,) = small_reader.requests(ledger, [asked])

    def admits(day, amount):
        matcher = llguidance.LLMatcher(llguidance.hf.from_tokenizer(tokenizer), request.grammar, log_level=0)
        return matcher.consume_tokens(tokenizer.encode(f'{{\n  "day": "{day}",\n  "sum": {amount}\n}}'))

    assert admits("01 Jan 2000", "3,701.00")
    assert not admits("01 Jan 1900", "3,701.00")
    assert not admits("01 Jan 2000", "3,701.55")


@pytest.mark.slow
def test_demo():
    downloaded(small_reader.MODEL, small_reader.REVISION)
    first = run_json("demo")
    floor, ceiling = (first["qa"][row]["fields"]["accuracy"] for row in ("floor", "ceiling"))
    assert ceiling > 0.7 > 0.3 > floor
    assert first["qa"]["ceiling"]["value_recall"]["accuracy"] == 1
    for parser in ("pymupdf", "rapidocr"):
        assert first["qa"]["parsers"][parser]["fields"]["accuracy"] > 0.6
    assert first["layout"]["parsers"]["pymupdf"]["boxes_only"] == pytest.approx(0.9, abs=0.1)

    stored = {
        path: path.stat().st_mtime_ns for kind in ("parses", "replies") for path in Path("runs", kind).rglob("*.json")
    }
    second = run("demo")
    assert small_reader.MODEL in second.stdout and "(0 sent now)" in second.stdout
    assert {
        path: path.stat().st_mtime_ns for kind in ("parses", "replies") for path in Path("runs", kind).rglob("*.json")
    } == stored


def test_a_refusing_proxy_leaves_what_is_cached_usable(monkeypatch):
    import httpx2
    import huggingface_hub

    from parserig.serving.vllm.weights import hub_commit

    def refused(*_, local_files_only=False, **__):
        if not local_files_only:
            raise httpx2.ProxyError("403 Forbidden")
        return "snapshots/abc/config.json"

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refused)
    assert hub_commit("owner/name") == "abc"
