"""`loads`: opens a saved summary, or some parts of a bundle."""

import warnings
from datetime import date, timedelta
from typing import TypeAlias

from . import _native, _options, _tables, _values
from ._summaries import CountMin, TopK
from ._values import Key, KeyType

Group: TypeAlias = str | bytes | tuple[Key | date | None, ...]
Moment: TypeAlias = str | date | timedelta


def loads(
    data: bytes | bytearray | memoryview,
    key_type: KeyType | None = None,
    *,
    group: Group | list[Group] | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    tz: str | None = None,
) -> TopK | CountMin:
    """Opens what `to_bytes`, the command line, the service or Spark's `count_min_sketch` saved.

    A bundle's summaries are merged: those of `group` or of a list of groups, in the slices that
    overlap the time from `since` to `until`. A tuple gives the values of a compound group, and
    `None` in it stands for any. Spark's bytes need a `key_type`. The command line's keys are
    bytes, and `key_type=str` reads them as text.
    """
    # A NumPy array of bytes is one summary's buffer.
    if _tables.is_column(data) and getattr(data, "itemsize", None) != 1:
        raise TypeError("loads opens one summary, not a column; load each item, and merge them")
    saved = memoryview(data).tobytes()
    summary = TopK.__new__(TopK) if _native.is_top_k(saved) else CountMin.__new__(CountMin)
    times = {"since": since, "until": until, "tz": tz}
    parts = {name: None if value is None else _options.text(value) for name, value in times.items()}
    type_name = _values.key_type_name(key_type)
    if note := summary._hold_saved(saved, type_name, {**parts, "groups": _patterns(group)}):
        warnings.warn(note, stacklevel=2)
    return summary


def _patterns(group: object) -> list[bytes | list[bytes | None]]:
    if group is None:
        return []
    groups = group if isinstance(group, list) else [group]
    if not groups:
        raise ValueError("the list of groups is empty; give group=None for all of them")
    return [_pattern(each) for each in groups]


def _pattern(group: object) -> bytes | list[bytes | None]:
    if isinstance(group, tuple):
        return [None if value is None else _bytes(value) for value in group]
    if not isinstance(group, str | bytes):
        raise TypeError(f"a group is a str, bytes or a tuple of values, not {type(group).__name__}")
    return _bytes(group)


def _bytes(value: object) -> bytes:
    return value if isinstance(value, bytes) else _options.text(value).encode()
