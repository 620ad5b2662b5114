"""Gives `update` its keys and weights in the form that the native module reads fastest."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

from ._tables import is_instance, required


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> Any: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Column: TypeAlias = Iterable[Any] | ArrowArray | ArrowStream


def prepared(keys: Column, weights: Column | None) -> tuple[Column, Column | None]:
    if isinstance(keys, str | bytes | bytearray):
        raise TypeError("update takes many keys; add takes one. Nothing was counted.")
    if isinstance(keys, Mapping):
        if weights is not None:
            raise TypeError("a mapping's values are its weights. Nothing was counted.")
        return list(keys), list(keys.values())
    if weights is None and _has_keys_and_weights(keys):
        # One run of the query gives both, since two runs may give their rows in different orders.
        keys, weights = required("pyarrow").table(keys).columns
    return _plain(keys), None if weights is None else _plain(weights)


def _has_keys_and_weights(result: Any) -> bool:
    return is_instance(result, "duckdb", "DuckDBPyRelation") and len(result.columns) == 2


def _plain(column: Any) -> Any:
    column = _unwrapped(column)
    # Arrow stores a period as its ordinal, which would pass for the key.
    if "pandas.period" in str(getattr(column, "type", "")):
        raise TypeError(
            "a key is str, bytes or int, not Period; topsketch.top counts a column of any type."
            " Nothing was counted."
        )
    return column


def _unwrapped(column: Any) -> Any:
    # A column of theirs can only exist if they are imported already.
    pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")
    if polars := sys.modules.get("polars"):
        if isinstance(column, polars.DataFrame) and column.width == 1:
            column = column.to_series()
        # Through Arrow, objects would come as their addresses, and nulls with a buffer too many.
        if isinstance(column, polars.Series) and column.dtype in (polars.Object, polars.Null):
            return column.to_list()
    if is_instance(column, "pyarrow", "Table", "RecordBatch") and column.num_columns == 1:
        column = column.column(0)
    if pandas and isinstance(column, pandas.DataFrame):
        if column.shape[1] != 1:
            names = ", ".join(map(str, column.columns))
            raise TypeError(f"choose one column of the table; it has {names}. Nothing was counted.")
        column = column.iloc[:, 0]
    if pandas and isinstance(column, pandas.Index | pandas.api.extensions.ExtensionArray):
        column = pandas.Series(column, copy=False)
    if pandas and numpy and isinstance(column, pandas.Series):
        if isinstance(column.dtype, pandas.SparseDtype):
            column = column.sparse.to_dense()
        dtype = column.dtype
        # PyArrow would copy these.
        if isinstance(dtype, numpy.dtype) or getattr(dtype, "storage", None) == "python":
            column = numpy.asarray(column)
        elif pyarrow := sys.modules.get("pyarrow"):
            return pyarrow.array(column)
        else:
            column = column.astype(object).to_numpy()
    if numpy and isinstance(column, numpy.ndarray):
        if column.ndim != 1:
            raise TypeError(f"an array has one dimension, not {column.ndim}. Nothing was counted.")
        # Its buffer would show what the mask hides.
        if hasattr(column, "mask"):
            return column.tolist()
        return numpy.ascontiguousarray(column)
    return column
