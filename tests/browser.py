"""Our offline pages in real Chromium."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def opened(path, **context):
    """Fails if the page logs an error, opens a dialog or asks for anything but a file."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    faults = []
    with sync_playwright() as playwright:
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        with playwright.chromium.launch(executable_path=chromium, args=arguments) as browser:
            page = browser.new_context(offline=True, **context).new_page()
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda sent: sent.url.startswith(("file:", "data:", "blob:")) or faults.append(sent.url))
            page.goto(Path(path).absolute().as_uri())
            yield page
    assert faults == []
