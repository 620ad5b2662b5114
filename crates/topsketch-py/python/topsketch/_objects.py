"""Python objects as an Arrow column, in which equal objects are equal and no others are."""

import json
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from decimal import Decimal
from typing import Any

_NAN = object()


class Objects:
    """Gives texts to the objects that Arrow has no type for, and remembers what each stands for."""

    def __init__(self) -> None:
        self._texts: dict[Hashable, str] = {}
        self.by_text: dict[str, Any] = {}

    def encoded(self, items: Iterable[Any]) -> tuple[Any, bool]:
        """An array of the items, and whether it has their texts. Equal items are converted once."""
        import pyarrow

        codes: dict[Hashable, int] = {}
        different: list[Any] = []

        def code(item: Any) -> int | None:
            if (identity := _identity(item)) is None or identity is _NAN:
                return None
            if (found := codes.setdefault(identity, len(codes))) == len(different):
                different.append(item)
            return found

        places = pyarrow.array(map(code, items), "int64")
        if (array := _lossless_array(different)) is not None:
            return array.take(places), False
        is_mixed = len(set(map(type, different))) > 1
        pairs = zip(codes, different, strict=True)
        texts = [self._text(identity, item, _spelt(item, is_mixed)) for identity, item in pairs]
        return pyarrow.array(texts, "large_string").take(places), True

    def _text(self, identity: Hashable, item: Any, spelt: str) -> str:
        if identity not in self._texts:
            # Different objects may print alike.
            while spelt in self.by_text:
                spelt = f"{spelt} #{len(self.by_text)}"
            self._texts[identity], self.by_text[spelt] = spelt, item
        return self._texts[identity]


def _lossless_array(items: Sequence[Any]) -> Any:
    """The items as an Arrow array that gives the same ones back, or `None`.

    PyArrow alone would make one value of `"a"` and `b"a"`, and a list of a tuple.
    """
    import pyarrow

    types = set(map(type, items)) - {type(None)}
    # A decimal's type would depend on the digits of the others, and so differ between frames.
    if len(types) > 1 or Decimal in types:
        return None
    try:
        array = pyarrow.array(items)
    except (pyarrow.ArrowException, OverflowError, TypeError, ValueError):
        return None
    if isinstance(array.type, pyarrow.BaseExtensionType):
        return None
    for item, back in zip(items, array.to_pylist(), strict=True):
        is_alike = type(back) is type(item) or isinstance(back, list)
        if not is_alike or _identity(back) != _identity(item):
            return None
    return array


def _spelt(item: Any, is_mixed: bool) -> str:
    # As JSON, a field's path can go on into it.
    if isinstance(item, dict | list):
        with suppress(TypeError, ValueError):
            return json.dumps(item, sort_keys=True)
    return repr(item) if is_mixed else str(item)


def _identity(item: Any) -> Any:
    """Something hashable that is equal just where the items are, and for any two NaNs."""
    if isinstance(item, str | int | bytes | None):
        return item
    if isinstance(item, float) and item != item:
        return _NAN
    if isinstance(item, tuple):
        return tuple, *map(_identity, item)
    if isinstance(item, list) or getattr(item, "ndim", 0) > 0:
        return list, *map(_identity, item)
    if isinstance(item, Mapping):
        return dict, frozenset((name, _identity(value)) for name, value in item.items())
    if isinstance(item, Set):
        return frozenset(item)
    if isinstance(item, bytearray):
        return bytes(item)
    if not isinstance(item, Hashable):
        raise TypeError(f"a {type(item).__name__} is not hashable, so it cannot be counted")
    return None if type(item).__name__ in ("NAType", "NaTType") else item
