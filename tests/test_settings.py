from pathlib import Path

import pytest

from parserig.core.errors import InputError
from parserig.core.settings import load_settings
from parserig.serving.cluster.ray_settings import node_environment
from parserig.serving.workers.processes import users_environment
from tests.support import write


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[prices.models.x]\ninptu = 1\noutput = 2", "did you mean 'input'"),
        ('out = "C:\\runs"', "out"),
        ("parsers = " + "[" * 5000, "correct the TOML"),
    ],
)
def test_a_slip_is_named(text, message):
    write("parserig.toml", text)
    with pytest.raises(InputError, match=message):
        load_settings()


def test_a_tilde_is_the_home_folder():
    write("parserig.toml", "out = '~/runs'\nsuite = 'hf://datasets/a/b'")
    assert (load_settings().out, load_settings().suite) == (str(Path.home() / "runs"), "hf://datasets/a/b")


def test_parsers_under_ray_get_the_users_home(monkeypatch):
    home = str(Path.home())
    for name, value in node_environment("127.0.0.1").items():
        monkeypatch.setenv(name, value)
    assert users_environment()["HOME"] == home != str(Path.home())
