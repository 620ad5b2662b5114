"""The options and the paths of `top`, `rising` and `summarize`."""

import glob
import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Literal, TypeAlias, TypedDict

from . import _native
from ._rising import Rank
from ._summaries import Algorithm
from ._values import Size

OnePath: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = OnePath | Iterable[OnePath]
Field: TypeAlias = str | int
Period: TypeAlias = Literal["hour", "day", "week", "month", "year"]
Keywords: TypeAlias = dict[str, list[str]]

FILE_OPTIONS = {
    *("format", "delimiter", "no_header", "escape", "no_quotes", "comment"),
    *("log_format", "records", "encoding"),
}


class InputOptions(TypedDict, total=False):
    field: Field | Sequence[Field] | None
    words: bool
    match: str | None
    weight: Field | None
    where: str | Sequence[str] | None
    time: Field | None
    time_format: str | None
    tz: str | None
    since: str | date | timedelta | None
    until: str | date | timedelta | None
    format: Literal["auto", "lines", "csv", "tsv", "json", "log", "parquet", "pcap"] | None
    delimiter: str | None
    no_header: bool
    escape: str | None
    no_quotes: bool
    comment: str | None
    log_format: str | None
    records: str | None
    encoding: str | None
    strict: bool


class CountingOptions(InputOptions, total=False):
    distinct: Field | None
    threads: int | None
    max_memory: Size | None
    memory: Size | None
    algorithm: Algorithm | None
    counters: int | None
    width: int | None
    depth: int | None
    conservative: bool
    decay: float | None
    seed: int | None


class Options(CountingOptions, total=False):
    k: int | None
    above: int | str | None
    exact: bool
    save: OnePath | None


class SplitOptions(Options, total=False):
    by: Field | Sequence[Field] | None
    window: str | timedelta | None
    every: str | timedelta | None
    per: Period | None
    lateness: str | timedelta | None
    max_summaries: int | None


class SummaryOptions(CountingOptions, total=False):
    by: Field | Sequence[Field] | None
    every: str | timedelta | None
    per: Period | None
    max_summaries: int | None


class RisingQuery(TypedDict, total=False):
    k: int | None
    above: float | str | None
    rank: Rank | None


class RisingOptions(CountingOptions, RisingQuery, total=False):
    at: str | date | timedelta | None
    focus: str | None


class GroupedRisingOptions(RisingOptions, total=False):
    by: Field | Sequence[Field] | None
    max_summaries: int | None


def keywords(options: Mapping[str, object], known: Iterable[str]) -> Keywords:
    """The values of each option that is given, as text. A switch that is on has none."""
    if unknown := options.keys() - known:
        raise TypeError(f"there is no option {min(unknown)!r}; there are {', '.join(known)}")
    found = {}
    for name, values in options.items():
        listed = values if isinstance(values, list | tuple) else [values]
        if given := [value for value in listed if value is not None and value is not False]:
            found[name] = [text(value) for value in given if value is not True]
    return found


def text(value: object) -> str:
    if isinstance(value, timedelta):
        return f"{value // timedelta(milliseconds=1)}ms"
    return value.isoformat() if isinstance(value, date) else str(value)


def files(paths: Paths) -> list[str]:
    """Each path as a file, a folder's files, or a pattern's matches."""
    if hasattr(paths, "columns"):
        raise TypeError("expected paths, not a table")
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise ValueError("there are no paths to read")
    return [file for path in given for file in _expanded(os.path.expanduser(os.fsdecode(path)))]


def are_paths(column: Iterable[object]) -> bool:
    """Whether a column is meant as paths: it holds `Path`s, or each of its items names a file."""
    seen = set()
    for item in column:
        if isinstance(item, os.PathLike):
            return True
        if not isinstance(item, str | bytes) or item not in seen and not _exists(item):
            return False
        seen.add(item)
    return bool(seen)


def _exists(item: str | bytes) -> bool:
    path = os.fsdecode(item)
    if "\0" in path:
        return False
    path = os.path.expanduser(path)
    return os.path.lexists(path) or any(glob.iglob(path, recursive=True))


def _expanded(path: str) -> list[str]:
    if "://" in path:
        raise ValueError(f"{path} is a URL, and only files can be read")
    matches = [path] if os.path.lexists(path) else sorted(glob.glob(path, recursive=True))
    found = dict.fromkeys(file for match in matches for file in _native.files_at(match))
    if not found and matches:
        raise FileNotFoundError(f"the folder {path} has no files to read")
    if not found:
        raise FileNotFoundError(f"there is no file at {path}")
    # A file named - is not standard input.
    return [os.path.join(".", file) if file == "-" else file for file in found]
