"""The manual's examples, and the type stubs."""

import doctest
import subprocess
import sys

import pytest
import topsketch
from support import BINARY, examples


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open("plays.csv", "w") as plays:
        simulate = [BINARY, "simulate", "--events", "100000", "--groups", "3"]
        subprocess.run(simulate, stdout=plays, check=True)
    session = "\n".join(examples(page, "pycon"))
    test = doctest.DocTestParser().get_doctest(session, {}, page, page, 0)
    assert not doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test).failed


def test_docstring():
    assert doctest.testmod(topsketch) == (0, 4)


def test_stubs_match_the_module(tmp_path):
    check = [sys.executable, "-m", "mypy.stubtest", "topsketch._native"]
    subprocess.run(check, cwd=tmp_path, check=True)
