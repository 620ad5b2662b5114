"""Both ways to get the extension, and the manual's examples."""

import doctest
import subprocess

import duckdb
import pytest
import topsketch
from support import BINARY, ROOT, examples


def test_load_says_how_to_allow_it():
    with pytest.raises(RuntimeError, match='config={"allow_unsigned_extensions": True}'):
        topsketch.duckdb.load(duckdb.connect())


def test_loading_again_is_harmless(db):
    topsketch.duckdb.load(db)
    topsketch.duckdb.load(cursor := db.cursor())
    assert cursor.sql("select topsketch('a', 1)[1].key").fetchall()[0] == ("a",)


def test_docstring():
    assert doctest.testmod(topsketch.duckdb) == (0, 4)


def test_the_manuals_python_loads_it_for_the_manuals_queries(tmp_path, monkeypatch):
    exec(examples("docs/sql.md", "python")[0], names := {})
    monkeypatch.chdir(tmp_path)
    check_the_manuals_queries(names["connection"])


def test_the_scripts_file_runs_the_manuals_queries(tmp_path, monkeypatch):
    build = [ROOT / "scripts/build-extension", "--profile", "dev"]
    db = duckdb.connect(config={"allow_unsigned_extensions": True})
    db.load_extension(subprocess.check_output(build, text=True).strip())
    monkeypatch.chdir(tmp_path)
    check_the_manuals_queries(db)


def check_the_manuals_queries(db):
    (simulate,) = (block for block in examples("docs/sql.md", "sh") if "simulate" in block)
    subprocess.run(simulate.replace("topsketch", str(BINARY)), shell=True, check=True)
    for block in examples("docs/sql.md", "sql"):
        query, _, shown = block.partition("\n-- ")
        rows = db.sql(query).fetchall()
        lines = [line.strip("- ").split() for line in shown.lower().splitlines()[1:]]
        assert rows
        assert not shown or [[str(value).lower() for value in row] for row in rows] == lines
