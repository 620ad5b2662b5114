"""`update` counts the same keys alike, whatever holds them."""

import subprocess
import sys
from collections import Counter
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import zipf
from topsketch import TopK

NUMBERS = zipf(40_000, 50)
TEXTS = [f"ключ-{n}" * (1 + n % 3) for n in NUMBERS]
BYTES = [b"\xff%02d" % n for n in NUMBERS]


def from_duckdb(values):
    return duckdb.from_arrow(pa.table({"value": values})).select("value")


def sliced(values):
    return pa.array([values[0], *values, values[0]])[1:-1]


WITH_NULLS = [
    list,
    tuple,
    iter,
    pa.array,
    sliced,
    pl.Series,
    from_duckdb,
    lambda values: np.array(values, object),
    lambda values: pd.Series(values, dtype=object),
    lambda values: pd.Series(values, dtype=object).convert_dtypes(),
    lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    lambda values: pa.chunked_array([values[:9_000], [], values[9_000:]], pa.array(values).type),
    lambda values: pa.table({"only": values}),
    lambda values: pl.DataFrame({"only": values}),
]
KEYS_ONLY = [
    lambda values: pa.array(values).dictionary_encode(),
    lambda values: pd.Series(values, dtype=object).astype("category"),
]
WITHOUT_NULLS = [
    np.array,
    pd.Series,
    pd.Index,
    lambda values: np.repeat(values, 2)[::2],
    lambda values: pd.DataFrame({"only": values}, index=values),
    lambda values: np.ma.array([values[0], *values], mask=[True] + [False] * len(values)),
]


def counts(keys, weights=None, **settings):
    top = TopK(**settings)
    top.update(keys, weights)
    return {row.key: row.count for row in top.top(1000)}


def with_nulls(values):
    return [None if at % 7 == 0 else value for at, value in enumerate(values)]


@pytest.mark.parametrize("values", [TEXTS, BYTES, NUMBERS], ids=["str", "bytes", "int"])
def test_keys(values):
    for make in WITH_NULLS + KEYS_ONLY + WITHOUT_NULLS:
        assert counts(make(values)) == Counter(values)
    holed = with_nulls(values)
    for make in WITH_NULLS + KEYS_ONLY:
        assert counts(make(holed)) == Counter(key for key in holed if key is not None)


@pytest.mark.parametrize("make_keys", [list, iter, pa.array, KEYS_ONLY[0]])
def test_weights(make_keys):
    keys, weights = with_nulls(TEXTS), with_nulls(range(len(TEXTS)))[::-1]
    truth = Counter()
    for key, weight in zip(keys, weights, strict=True):
        truth[key] += weight or 0
    del truth[None]
    for make in [*WITH_NULLS, pd.Series]:
        assert counts(make_keys(keys), make(weights)) == truth


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", ">i2", "u4", "i8", "u8"])
def test_integer_widths(dtype):
    keys = np.array(NUMBERS, dtype)
    assert counts(keys) == counts(keys, key_type=int) == counts(keys, key_type="unsigned")
    assert counts(keys) == Counter(NUMBERS)
    assert counts(["a"] * len(keys), keys) == {"a": sum(NUMBERS)}


@pytest.mark.parametrize("layout", [pa.large_string(), pa.string_view(), pa.binary(3)])
def test_arrow_layouts(layout):
    assert sorted(counts(pa.array(["abc", None, "abd", "abc"], layout)).values()) == [1, 2]


def test_decimal_weights():
    for make in list, pa.array:
        assert counts(["a", "a"], make([Decimal("2.00"), None])) == {"a": 2}
        with pytest.raises(ValueError, match="not 2.50"):
            counts(["a"], make([Decimal("2.50")]))


def test_nothing_to_count():
    for keys in (
        [],
        [None, float("nan"), pd.NA],
        pa.nulls(3),
        pl.Series([]),
        pl.Series([None, None]),
        pd.Series([np.nan]),
        np.array([]),
        pd.Series([], dtype=str),
    ):
        assert counts(keys) == {}


@pytest.mark.parametrize(
    ("keys", "weights", "error", "message"),
    [
        ([*TEXTS, 1.5], None, TypeError, r"keys\[40000\].*not float"),
        (["a", 1], None, TypeError, r"keys\[1\].*not int"),
        ("abc", None, TypeError, "add takes one"),
        (7, None, TypeError, "int is not a list"),
        (np.array([1.5]), None, TypeError, "float"),
        (np.array([True]), None, TypeError, "bool"),
        (np.zeros((2, 2), int), None, TypeError, "one dimension"),
        (pd.Series(pd.to_datetime(["2026-01-01"])), None, TypeError, "datetime"),
        (pd.DataFrame({"a": [1], "b": [2]}), None, TypeError, "it has a, b"),
        (pa.table({"a": [1], "b": [2]}), None, TypeError, "it has a, b"),
        ([-1, 2**63], None, OverflowError, r"keys\[1\]"),
        (["a", "b"], [1], ValueError, "fewer weights"),
        (pa.array(["a"]), [1, 2], ValueError, "more weights"),
        (["a", "b"], np.array([1, -2]), ValueError, r"weights\[1\].*not -2"),
        (["a"], [0.5], ValueError, "not 0.5"),
        (["a"], ["1"], TypeError, "not str"),
        (["a", "b"], [2**63, 2**63], OverflowError, "total"),
    ],
)
def test_a_bad_column_counts_nothing(keys, weights, error, message):
    top = TopK()
    with pytest.raises(error, match=message + ".*Nothing was counted"):
        top.update(keys, weights)
    assert top.total == 0 and top.key_type is None


def test_an_iterator_says_how_far_it_came():
    top = TopK()
    with pytest.raises(TypeError, match=r"keys\[2500\].*the first 2500 items"):
        top.update(iter([*TEXTS[:2500], 1.5, "a"]))
    assert top.total == 2500
    with pytest.raises(ZeroDivisionError, match="the first 3 items"):
        top.update(str(1 / n) for n in (3, 2, 1, 0))
    assert top.total == 2503


def test_pandas_needs_no_pyarrow(monkeypatch):
    columns = [pd.Series([1, None, 1], dtype=object).astype(kind) for kind in ("Int64", "category")]
    monkeypatch.delitem(sys.modules, "pyarrow")
    assert [counts(column) for column in columns] == [{1: 2}] * 2


def test_no_other_package_is_needed():
    script = (
        "import sys, topsketch; top = topsketch.TopK(); top.update(['a']); repr(top.top());"
        "assert not {'numpy', 'pandas', 'pyarrow', 'pyspark'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_polars_objects_count_by_value():
    objects = pl.Series([str(n) for n in [100] * 5], dtype=pl.Object)
    top = TopK()
    for column in objects, objects.to_frame(), pl.DataFrame({"x": [None, None]}):
        top.update(column)
    assert [(row.key, row.count) for row in top.top()] == [("100", 10)]


def test_sparse_columns():
    keys, weights = pd.arrays.SparseArray([0, 0, 7]), pd.arrays.SparseArray([0, 2, 3])
    assert counts(pd.Series(keys), weights) == {0: 2, 7: 3}


def test_a_period_does_not_pass_for_its_ordinal():
    months = pd.Series(pd.period_range("2026-03", periods=2, freq="M"))
    for keys in months, months.astype("category"), pa.table(months.to_frame()), list(months):
        with pytest.raises(TypeError, match="not Period; topsketch.top counts a column"):
            counts(keys)


def test_a_duckdb_result_of_keys_and_weights():
    result = duckdb.sql("select range % 3, sum(range) from range(10) group by 1")
    assert counts(result) == {0: 18, 1: 12, 2: 15}
