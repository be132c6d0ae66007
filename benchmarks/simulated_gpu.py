"""A stand-in for vLLM on one GPU. It writes tokens at a rate that depends on the batch, and can stream them.

A page's size says what it holds, so that every client's rendering of it gets the same reply.
"""

import asyncio
import base64
import json
import struct
import sys
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web

sys.path.append(str(Path(__file__).parents[1]))
from tests.stand_in_vllm import KNOWN_TEXT, block

# With these, 96 requests in flight give the 1.44 pages a second that Chandra's maker reports for one H100.
SEQUENCES, STEP_SECONDS, SECONDS_PER_SEQUENCE, PREFILL_SECONDS = 64, 0.006, 0.0001, 0.4
# Chandra is served with prefix caching, which spares a retry most of that.
CACHED_PREFILL_SECONDS = 0.05
PAGE_TOKENS = (500, 800, 1100, 1300, 1500, 1800, 2200, 2800)
TOKENS_BEFORE_A_LOOP = 500
CHARACTERS_PER_TOKEN = 4
TOKENS_PER_EVENT = 16
# In points. A step is one of Chandra's 28 pixels at 192 dpi.
WIDTH, LOOPING_WIDTH, HEIGHT, STEP = 609, 588, 787.5, 10.5


def reply_for(url: str, max_tokens: int) -> tuple[str, str]:
    """The whole text, and why it ends."""
    width, height = (
        side * 72 / 192 for side in struct.unpack(">II", base64.b64decode(url.partition(",")[2][:64])[16:24])
    )
    if height < HEIGHT - STEP / 2:
        return block(KNOWN_TEXT), "stop"
    loops = width < WIDTH - STEP / 2
    tokens = TOKENS_BEFORE_A_LOOP if loops else PAGE_TOKENS[round((height - HEIGHT) / STEP)]
    words = " ".join(f"w{number:06}" for number in range(tokens // 2))
    if not loops:
        return block(words), "stop"
    text = (
        block(words) + '<div data-label="Table"><table>' + "<tr><td>Freight and handling</td><td>0.00</td></tr>" * 2000
    )
    return text[: max_tokens * CHARACTERS_PER_TOKEN], "length"


@dataclass(eq=False)
class Sequence:
    tokens: int
    streams: bool
    prefill_seconds: float
    written: int = 0
    is_dropped: bool = False
    progress: asyncio.Queue[int] = field(default_factory=asyncio.Queue)


class Engine:
    def __init__(self) -> None:
        self.waiting: deque[Sequence] = deque()
        self.running: list[Sequence] = []
        self.tokens = 0
        self.seen: set[int] = set()

    async def run(self) -> None:
        clock = time.monotonic()
        while True:
            self.running = [each for each in self.running if each.written < each.tokens and not each.is_dropped]
            has_room = self.waiting and len(self.running) < SEQUENCES
            if has_room and not (sequence := self.waiting.popleft()).is_dropped:
                self.running.append(sequence)
                clock += sequence.prefill_seconds
            clock += STEP_SECONDS + SECONDS_PER_SEQUENCE * len(self.running)
            await asyncio.sleep(max(0, clock - time.monotonic()))
            self.tokens += len(self.running)
            for each in self.running:
                each.written += 1
                if each.written == each.tokens or (each.streams and each.written % TOKENS_PER_EVENT == 1):
                    each.progress.put_nowait(each.written)


def usage(tokens: int) -> dict[str, int]:
    return {"prompt_tokens": 4000, "completion_tokens": tokens, "total_tokens": 4000 + tokens}


async def complete(request: web.Request) -> web.StreamResponse:
    body = await request.json()
    url = body["messages"][0]["content"][0]["image_url"]["url"]
    text, reason = reply_for(url, body["max_tokens"])
    prefill = CACHED_PREFILL_SECONDS if hash(url) in ENGINE.seen else PREFILL_SECONDS
    ENGINE.seen.add(hash(url))
    sequence = Sequence(-(-len(text) // CHARACTERS_PER_TOKEN), bool(body.get("stream")), prefill)
    ENGINE.waiting.append(sequence)
    try:
        if not sequence.streams:
            choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": reason}
            return web.json_response({"choices": [choice], "usage": usage(await sequence.progress.get())})
        response, sent = web.StreamResponse(headers={"Content-Type": "text/event-stream"}), 0
        await response.prepare(request)
        while sent < sequence.tokens:
            written = await sequence.progress.get()
            delta = {"content": text[sent * CHARACTERS_PER_TOKEN : written * CHARACTERS_PER_TOKEN]}
            choice = {"delta": delta, "finish_reason": reason if written == sequence.tokens else None}
            await response.write(f"data: {json.dumps({'choices': [choice], 'usage': usage(written)})}\n\n".encode())
            sent = written
        await response.write(b"data: [DONE]\n\n")
        return response
    except ConnectionError:
        return web.Response()
    finally:
        sequence.is_dropped = True


async def models(_: web.Request) -> web.Response:
    return web.json_response({"data": [{"id": "chandra"}], "tokens": ENGINE.tokens})


async def main() -> None:
    application = web.Application(client_max_size=1 << 26)
    application.add_routes([web.get("/v1/models", models), web.post("/v1/chat/completions", complete)])
    runner = web.AppRunner(application, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await ENGINE.run()


ENGINE = Engine()

if __name__ == "__main__":
    asyncio.run(main())
