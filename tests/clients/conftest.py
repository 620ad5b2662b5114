import os
from pathlib import Path

import pytest
from support import BINARY


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """A new folder to work in, with `topsketch` on the path."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/topsketch").symlink_to(Path(BINARY).resolve())
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
