"""Checks the arguments that several classes share, and converts them for the native module."""

import operator
import time
from datetime import UTC, datetime, timedelta
from numbers import Real
from typing import Literal, SupportsIndex, TypeAlias

from . import _native

Key: TypeAlias = str | bytes | int
KeyType: TypeAlias = type[str] | type[bytes] | type[int] | Literal["unsigned"]
Size: TypeAlias = int | str
Duration: TypeAlias = timedelta | str | float
Time: TypeAlias = datetime | float

MOST_ROWS = 1_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST_SECOND = 10**11
_MILLISECOND = timedelta(milliseconds=1)
_KEY_TYPES: dict[str, KeyType] = {"str": str, "bytes": bytes, "int": int, "unsigned": "unsigned"}


def whole(name: str, value: SupportsIndex, least: int = 0, most: int = 2**64 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise TypeError(f"{name} is a whole number, not {type(value).__name__}")
    if not least <= (number := operator.index(value)) <= most:
        raise ValueError(f"{name} must be from {least:,} to {most:,}, not {number:,}")
    return number


def optional(name: str, value: SupportsIndex | None) -> int | None:
    return None if value is None else whole(name, value)


def dimensions(width: int | None, depth: int | None) -> tuple[int, int] | None:
    if width is None and depth is None:
        return None
    if width is None or depth is None:
        raise ValueError("give both width and depth, or neither")
    return whole("width", width), whole("depth", depth)


def rows(k: int) -> int:
    return whole("k", k, 1, MOST_ROWS)


def threshold(above: int | str) -> str:
    return above if isinstance(above, str) else str(whole("the threshold", above))


def size(memory: Size) -> int:
    return _native.parse_size(memory) if isinstance(memory, str) else whole("memory", memory)


def duration(name: str, length: Duration) -> int:
    """In milliseconds. A number is seconds."""
    if isinstance(length, str):
        milliseconds = _native.parse_duration(length)
    elif isinstance(length, timedelta):
        milliseconds = length // _MILLISECOND
    else:
        milliseconds = timedelta(seconds=length) // _MILLISECOND
    if milliseconds < 1:
        raise ValueError(f"{name} must be at least 1ms, not {length}")
    return milliseconds


def moment(when: Time) -> int:
    """In milliseconds since the epoch. A number is Unix seconds, and a naive time is UTC."""
    if isinstance(when, Real) and abs(float(when)) >= _LAST_SECOND:
        raise ValueError(f"a time is in Unix seconds, and {when} is too large; is it milliseconds?")
    if isinstance(when, Real):
        when = datetime.fromtimestamp(float(when), UTC)
    # pandas's NaT is a datetime that differs from itself.
    if not isinstance(when, datetime) or when != when:
        raise TypeError(f"a time is one datetime or Unix seconds, not {type(when).__name__}")
    return (when.replace(tzinfo=when.tzinfo or UTC) - _EPOCH) // _MILLISECOND


def now() -> int:
    return time.time_ns() // 1_000_000


def as_datetime(milliseconds: int) -> datetime:
    return _EPOCH + milliseconds * _MILLISECOND


def key_type_name(key_type: KeyType | None) -> str | None:
    return None if key_type is None else str(getattr(key_type, "__name__", key_type))


def key_type_named(name: str | None) -> KeyType | None:
    return None if name is None else _KEY_TYPES[name]
