"""Libraries that misbehave in an environment of their own."""

import os
import signal
import time
import urllib.request
from pathlib import Path


def start(settings, threads):
    def read(pages, index):
        if settings["fault"] == "killed" and pages.in_points:
            os.kill(os.getpid(), signal.SIGKILL)
        if settings["fault"].startswith("http"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(settings["fault"], b"{}")
        return Path(settings["weights"]["sample/model"], "config.json").read_text()

    return read


def start_client(settings, threads, ask):
    def read(picture):
        answers = [ask({"number": number}) for number in range(3)]
        text = " ".join(answer.result() for answer in answers)
        time.sleep(float(picture))
        return text

    return read
