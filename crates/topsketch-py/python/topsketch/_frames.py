"""A frame as the input of a job, and its results' keys and groups in their own types."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from typing import Any

from . import _native
from ._convert import Fields
from ._objects import Objects
from ._options import FILE_OPTIONS, Keywords
from ._tables import Table, required
from ._values import KeyType, key_type_named

_PLAIN = ("str", "bytes", "int", "unsigned")
_OBJECTS = "objects"


class Frames:
    """The table that a job reads, and perhaps its baseline."""

    def __init__(self, table: Table, options: Keywords) -> None:
        if wrong := options.keys() & FILE_OPTIONS:
            raise TypeError(f"{min(wrong)} is an option of files, not of frames")
        if "field" not in options and len(table.names) != 1:
            names = ", ".join(table.names)
            raise TypeError(f"choose the key's column with field; the columns are {names}")
        self.options = {"field": table.names} | options
        self.library = table.library
        # Words and captures are text, whatever they are cut from.
        self._keys = [] if options.keys() & {"words", "match"} else self.options["field"]
        self._groups = options.get("by", [])
        self._objects: dict[str, Objects] = defaultdict(Objects)
        self._sides = [_Side(table, self.options, self._objects)]

    def add_baseline(self, table: Table) -> None:
        # Two columns are compared whatever their names.
        if len(table.names) == len(self._sides[0].names) == 1:
            table.names = self._sides[0].names
        self._sides.append(_Side(table, self.options, self._objects))
        for field in [*self._keys, *self._groups]:
            now, baseline = (side.kind(field) for side in self._sides)
            if now != baseline and {now, baseline} != {"int", "unsigned"}:
                raise TypeError(
                    f"{field!r} holds {now} now and {baseline} in the baseline; cast one of them"
                )

    @property
    def native(self) -> list[_native.Frame]:
        return [side.native for side in self._sides]

    @property
    def key_type(self) -> KeyType | None:
        """`None` unless a summary has keys of that type."""
        kinds = [self._sides[0].kind(field) for field in self._keys] or ["str"]
        return key_type_named(kinds[0]) if len(kinds) == 1 and kinds[0] in _PLAIN else None

    @property
    def keys(self) -> Fields:
        return self._described(self._keys) or (("key", None),)

    @property
    def groups(self) -> Fields:
        return self._described(self._groups)

    def typed_keys(self, texts: Iterable[Any]) -> dict[Any, Any]:
        """The key that each text stands for. That of several fields is a tuple."""
        return self._typed(self._keys, texts, are_groups=False)

    def typed_groups(self, texts: Iterable[Any]) -> dict[Any, Any]:
        return self._typed(self._groups, texts, are_groups=True)

    def _described(self, fields: Sequence[str]) -> Fields:
        def described(field: str) -> tuple[str, Any]:
            (name, dtype), *others = (side.column(field) for side in self._sides)
            # The baseline's groups may not fit the type that they have now.
            return name, dtype if all(_is_same(dtype, other) for _, other in others) else None

        return tuple(map(described, fields))

    def _typed(self, fields: list[str], texts: Iterable[Any], are_groups: bool) -> dict[Any, Any]:
        different = list(dict.fromkeys(texts))
        if not fields:
            return dict(zip(different, different, strict=True))
        raw = [text.encode() if isinstance(text, str) else text for text in different]
        found = _native.frame_values(self.native, fields, raw, are_groups)
        columns = list(map(self._values, fields, found))
        values = columns[0] if len(fields) == 1 else zip(*columns, strict=True)
        return dict(zip(different, values, strict=True))

    def _values(self, field: str, found: Any) -> list[Any]:
        if self._sides[0].kind(field) == _OBJECTS:
            name, _ = self._sides[0].column(field)
            return list(map(self._objects[name.lower()].by_text.get, found))
        if isinstance(found, list):
            return found
        # Polars needs no PyArrow, but drops nanoseconds.
        if self.library == "polars" and not find_spec("pyarrow"):
            return list(sys.modules["polars"].Series(found).to_list())
        return list(required("pyarrow").array(found).to_pylist())


class _Side:
    def __init__(self, table: Table, options: Keywords, objects: dict[str, Objects]) -> None:
        self.names = table.names
        self._with_texts: set[int] = set()

        def encode(place: int, items: Iterable[Any]) -> Any:
            array, has_texts = objects[table.names[place].lower()].encoded(items)
            if has_texts:
                self._with_texts.add(place)
            return array

        places = _native.Frame.needed(table.names, options)
        parts, dtypes = table.load(places, encode)
        self._dtypes = dict(zip(places, dtypes, strict=True))
        self.native = _native.Frame(table.names, places, parts)

    def kind(self, field: str) -> str:
        return _OBJECTS if self.native.place(field) in self._with_texts else self.native.kind(field)

    def column(self, field: str) -> tuple[str, Any]:
        """The field's name, and its type in the table's library if it is a whole column."""
        place = self.native.place(field)
        return (field, None) if place is None else (self.names[place], self._dtypes[place])


def _is_same(ours: Any, theirs: Any) -> bool:
    return type(ours) is type(theirs) and bool(ours == theirs)
