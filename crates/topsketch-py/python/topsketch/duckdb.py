"""topsketch's functions in DuckDB.

>>> import duckdb, topsketch
>>> connection = duckdb.connect(config={"allow_unsigned_extensions": True})
>>> topsketch.duckdb.load(connection)
>>> connection.sql("select topsketch(range % 3, 1)[1].count from range(10)").fetchall()
[(4,)]
"""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from . import _extension_file, _native

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

__all__ = ["load"]

_STATE = """
    select version(), platform, current_setting('allow_unsigned_extensions'),
        exists (from duckdb_functions() where function_name = 'topsketch_agg')
    from pragma_platform()
"""

# The folders of the files that were made, by platform. They go when Python ends.
_folders: dict[str, TemporaryDirectory[str]] = {}


def load(connection: DuckDBPyConnection) -> None:
    """Adds `topsketch`, `topsketch_agg` and the other functions to the connection's database.

    That needs DuckDB 2.0 or later, and a database that allows unsigned extensions.
    """
    ((version, platform, allows_unsigned, is_loaded),) = connection.execute(_STATE).fetchall()
    if is_loaded:
        return
    if version.startswith(("v0.", "v1.")):
        raise RuntimeError(
            f"topsketch needs DuckDB 2.0 or later, not {version}; run pip install --upgrade duckdb"
        )
    if not allows_unsigned:
        raise RuntimeError(
            "topsketch's extension is not signed, and DuckDB can allow that only as a database"
            ' opens: use duckdb.connect(config={"allow_unsigned_extensions": True})'
        )
    connection.load_extension(str(_file(platform)))


def _file(platform: str) -> Path:
    """The native module has the extension in it, but DuckDB loads only a file with its footer."""
    folder = _folders.get(platform)
    if folder is None or not Path(folder.name, _extension_file.NAME).exists():
        folder = TemporaryDirectory(prefix="topsketch-", ignore_cleanup_errors=True)
        _extension_file.write(Path(_native.__file__), Path(folder.name), platform, _native.VERSION)
        _folders[platform] = folder
    return Path(folder.name, _extension_file.NAME)
