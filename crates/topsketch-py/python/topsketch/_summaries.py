"""`TopK` and `CountMin`. Their base class is native, so that `add` runs no Python."""

from typing import Any, Literal, Self, TypeAlias

from . import _columns, _native, _values
from ._chart import Bounds, Chart, drawn
from ._columns import Column
from ._values import Key, KeyType, Size

Algorithm: TypeAlias = Literal[
    "leaders", "space-saving", "misra-gries", "count-min", "heavy-keeper"
]


class Summary(_native.Summary):
    __slots__ = ()

    # With only __getitem__, Python would iterate over the keys 0, 1, 2 and so on for ever.
    __iter__ = None

    def update(self, keys: Column, weights: Column | None = None) -> None:
        """Counts a list, an iterator, a NumPy array, or a column with Arrow's C interface.

        A mapping gives keys and their weights. Nulls are skipped. An error says what was counted.
        """
        self._update(*_columns.prepared(keys, weights))

    def estimate(self, key: Key) -> int:
        """The best guess at the count of `key`."""
        return self._answer(key)[0]

    __getitem__ = estimate

    def bounds(self, key: Key) -> Bounds:
        """Limits on the true count of `key`, which always hold."""
        return Bounds(*self._answer(key)[1:])

    def merge(self, other: Self) -> None:
        """Adds the counts of `other`, which needs the same algorithm, seed and type of key."""
        self._merge(self._alike(other))

    def copy(self) -> Self:
        """A summary with the same counts, which goes its own way."""
        twin = type(self).__new__(type(self))
        twin._hold_copy(self)
        twin._attributes().update(self._attributes())
        return twin

    @property
    def key_type(self) -> KeyType | None:
        """`None` until the first key settles it."""
        return _values.key_type_named(self._key_type())

    @property
    def seed(self) -> int | None:
        """`None` in Spark's layout, which does not record it."""
        return _values.optional("seed", self._facts()["seed"])

    @property
    def memory_used(self) -> int:
        """The bytes that it takes now."""
        return int(self._facts()["memory_used"])

    def __getstate__(self) -> tuple[bytes, str | None, dict[str, Any]]:
        return self.to_bytes(), self._key_type(), self._attributes()

    def __setstate__(self, state: tuple[bytes, str | None, dict[str, Any]]) -> None:
        self._hold_saved(state[0], state[1], None)
        self._attributes().update(state[2])

    def _attributes(self) -> dict[str, Any]:
        """Those that a subclass has added."""
        return getattr(self, "__dict__", {})

    def _alike(self, other: Self) -> Self:
        if not isinstance(other, TopK if isinstance(self, TopK) else CountMin):
            raise TypeError(f"expected a {type(self).__name__}, not {type(other).__name__}")
        return other


class TopK(Summary):
    """The most frequent keys, in `memory` bytes: 1 MiB by default.

    Instead of by memory, `counters` sizes space-saving and misra-gries, and `width` with `depth`
    sizes count-min and heavy-keeper. Those two list at most `candidates` keys.
    """

    __slots__ = ()

    def __init__(
        self,
        memory: Size | None = None,
        *,
        algorithm: Algorithm = "leaders",
        key_type: KeyType | None = None,
        seed: int = 0,
        counters: int | None = None,
        width: int | None = None,
        depth: int | None = None,
        candidates: int | None = None,
        conservative: bool = False,
        decay: float | None = None,
    ) -> None:
        settings = {
            "algorithm": str(algorithm),
            "seed": _values.whole("seed", seed),
            "memory": None if memory is None else _values.size(memory),
            "counters": _values.optional("counters", counters),
            "dimensions": _values.dimensions(width, depth),
            "candidates": _values.optional("candidates", candidates),
            "conservative": bool(conservative),
            "decay": None if decay is None else float(decay),
        }
        if sum(settings[size] is not None for size in ("memory", "counters", "dimensions")) > 1:
            raise ValueError("give only one of memory, counters, and width with depth")
        self._hold_top_k(settings, _values.key_type_name(key_type))

    def top(self, k: int = 10) -> Chart:
        """The chart of the `k` most frequent keys."""
        return drawn(self._chart(_values.rows(k)), self.key_type)

    def above(self, threshold: int | str) -> Chart:
        """The chart of each tracked key that may exceed a count, or a share such as `"1%"`."""
        return drawn(self._chart(_values.threshold(threshold)), self.key_type)

    @property
    def algorithm(self) -> str:
        return str(self._facts()["algorithm"])

    @property
    def memory(self) -> int | None:
        """The budget in bytes, unless it was sized in another way."""
        return _values.optional("memory", self._facts()["memory"])

    @property
    def untracked_max(self) -> int:
        """No key that it does not track has a greater true count."""
        return int(self._facts()["untracked_max"])

    def __repr__(self) -> str:
        return f"<TopK {self.algorithm}, {self.memory_used:,} bytes, total {self.total:,}>"


class CountMin(Summary):
    """Estimates any key's count, and lists none.

    An estimate is never too low. With probability 1 − `delta` it is too high by at most `epsilon`
    times the total. The defaults are 0.001 and 0.01, and `width` with `depth` can replace them.
    """

    __slots__ = ()

    def __init__(
        self,
        epsilon: float | None = None,
        delta: float | None = None,
        *,
        width: int | None = None,
        depth: int | None = None,
        conservative: bool = False,
        layout: Literal["native", "spark"] = "native",
        key_type: KeyType | None = None,
        seed: int = 0,
    ) -> None:
        dimensions = _values.dimensions(width, depth)
        if dimensions and (epsilon, delta) != (None, None):
            raise ValueError("give epsilon and delta, or width and depth, but not both")
        if layout not in ("native", "spark"):
            raise ValueError(f'layout is "native" or "spark", not {layout!r}')
        is_sparks = layout == "spark"
        settings = {
            "epsilon": epsilon,
            "delta": delta,
            "dimensions": dimensions,
            "conservative": bool(conservative),
            "seed": 0 if is_sparks else _values.whole("seed", seed),
            "spark_seed": _values.whole("seed", seed, -(2**31), 2**31 - 1) if is_sparks else None,
        }
        self._hold_count_min(settings, _values.key_type_name(key_type))

    def subtract(self, part: Self) -> None:
        """Takes away a part of what was counted. Neither may be conservative."""
        self._subtract(self._alike(part))

    def likely_lower(self, key: Key) -> int:
        """The estimate less `error_bound`. The true count reaches it with chance 1 − `delta`."""
        return max(self.estimate(key) - self.error_bound, 0)

    def is_noise(self, key: Key) -> bool:
        """Whether the estimate is within `error_bound`, and so may all be other keys' weight."""
        return self.estimate(key) <= self.error_bound

    def to_spark_bytes(self) -> bytes:
        """What Spark's `CountMinSketch.readFrom` reads. It needs `layout="spark"`."""
        return self._to_spark_bytes()

    @property
    def width(self) -> int:
        return int(self._facts()["dimensions"][0])

    @property
    def depth(self) -> int:
        return int(self._facts()["dimensions"][1])

    @property
    def conservative(self) -> bool:
        return bool(self._facts()["conservative"])

    @property
    def epsilon(self) -> float:
        return float(self._facts()["epsilon"])

    @property
    def delta(self) -> float:
        return float(self._facts()["delta"])

    @property
    def error_bound(self) -> int:
        """With probability 1 − `delta`, an estimate is too high by no more than this."""
        return int(self._facts()["error_bound"])

    def __repr__(self) -> str:
        return f"<CountMin {self.width} × {self.depth}, total {self.total:,}>"
