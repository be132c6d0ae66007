"""DOCX to PDF with LibreOffice, started once for a whole batch."""

import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from parserig.core.errors import InputError, InstrumentError

SECONDS_PER_FILE = 180.0
# LibreOffice silently ignores arguments past about 250.
MOST_FILES_PER_START = 200
INSTALL = (
    "LibreOffice is not installed; run `sudo apt-get install libreoffice-writer` (Debian, Ubuntu) "
    "or `brew install --cask libreoffice` (macOS), so that `soffice` is on the PATH"
)

_EXPORT = "pdf:writer_pdf_Export:" + json.dumps({"UseTaggedPDF": {"type": "boolean", "value": "true"}})
# The copies hold no links or macros; the first settings are a second lock. The rest make all changes one red:
# colours by author are dealt out per process, so a file's print would depend on the others in its batch.
_PROFILE = """<?xml version="1.0" encoding="UTF-8"?>
<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Common/Security/Scripting">
<prop oor:name="BlockUntrustedRefererLinks" oor:op="fuse"><value>true</value></prop>
<prop oor:name="DisableMacrosExecution" oor:op="fuse"><value>true</value></prop>
</item>
<item oor:path="/org.openoffice.Office.Writer/Revision/TextDisplay/Insert">
<prop oor:name="Color" oor:op="fuse"><value>12582912</value></prop>
</item>
<item oor:path="/org.openoffice.Office.Writer/Revision/TextDisplay/Delete">
<prop oor:name="Color" oor:op="fuse"><value>12582912</value></prop>
</item>
<item oor:path="/org.openoffice.Office.Writer/Revision/TextDisplay/ChangedAttribute">
<prop oor:name="Attribute" oor:op="fuse"><value>0</value></prop>
<prop oor:name="Color" oor:op="fuse"><value>0</value></prop>
</item>
</oor:items>
"""


class NotInstalledError(InputError):
    """The demo goes on without the track."""


def is_installed() -> bool:
    return shutil.which("soffice") is not None


def version() -> str:
    if not is_installed():
        raise NotInstalledError(INSTALL)
    try:
        done = subprocess.run(["soffice", "--version"], capture_output=True, text=True, timeout=120, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        raise InstrumentError(f"LibreOffice does not start ({error}); reinstall it") from error
    return " ".join(done.stdout.split()[:2])


def _run(files: Sequence[Path], profile: Path) -> bool:
    """Converts in order. False if it had to be stopped, having spent too long on one file."""
    (profile / "user").mkdir(parents=True, exist_ok=True)
    (profile / "user" / "registrymodifications.xcu").write_text(_PROFILE)
    # A profile of its own keeps it apart from a LibreOffice that the user has open.
    command = ["soffice", f"-env:UserInstallation={profile.as_uri()}", "--headless", "--norestore", "--nolockcheck"]
    command += ["--infilter=MS Word 2007 XML", "--convert-to", _EXPORT, "--outdir", str(files[0].parent)]
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([*command, *files], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    try:
        done, since = 0, time.monotonic()
        while time.monotonic() - since < SECONDS_PER_FILE:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
                return True
            if (now := sum(file.with_suffix(".pdf").exists() for file in files)) > done:
                done, since = now, time.monotonic()
        return False
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def convert(files: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    """Put a PDF beside each file; all are in one scratch folder. Yields those that got none, with the reason.

    A file that crashes or hangs LibreOffice costs one more start, and only itself.
    """
    waiting = list(files)
    while waiting:
        batch = waiting[:MOST_FILES_PER_START]
        has_ended = _run(batch, batch[0].parent / "profile")
        missing = [file for file in batch if not file.with_suffix(".pdf").exists()]
        if missing:
            trouble = "could not open it" if has_ended else f"did not print it within {SECONDS_PER_FILE:.0f} s"
            yield missing[0], f"LibreOffice {trouble}; open it in Word and save a copy"
        waiting = missing[1:] + waiting[len(batch) :]
