"""Lists of values as a table of pandas, PyArrow or Polars."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple, TypeAlias

from ._tables import POLARS_ONLY, is_instance, required

# The name of each field of a key or a group, and the type of its column if it has one.
Fields: TypeAlias = tuple[tuple[str, Any], ...]

TIME = "time"


class Column(NamedTuple):
    values: list[Any]
    # `TIME`, the name of one of Arrow's types, a type of any of the three libraries, or `None`.
    dtype: Any


Columns: TypeAlias = Mapping[str, Column]


def spread(values: Sequence[Any], fields: Fields, taken: Collection[str]) -> dict[str, Column]:
    """A column for each field. A name that is taken gets an underscore at its end."""
    columns: dict[str, Column] = {}
    for at, (name, dtype) in enumerate(fields):
        while name in taken or name in columns:
            name += "_"
        own = [value[at] for value in values] if len(fields) > 1 else list(values)
        columns[name] = Column(own, dtype)
    return columns


def to_dicts(columns: Columns) -> list[dict[str, Any]]:
    rows = zip(*(column.values for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def to_pandas(columns: Columns) -> Any:
    return required("pandas").DataFrame({name: _pandas(*it) for name, it in columns.items()})


def to_stored_pandas(columns: Columns) -> Any:
    """With times in microseconds, since Spark cannot read nanoseconds from Parquet."""
    times = [
        name for name, (_, dtype) in columns.items() if isinstance(dtype, str) and dtype == TIME
    ]
    return to_pandas(columns).astype(dict.fromkeys(times, "datetime64[us, UTC]"))


def to_arrow(columns: Columns) -> Any:
    return required("pyarrow").table({name: _arrow(*it) for name, it in columns.items()})


def to_polars(columns: Columns) -> Any:
    return required("polars").DataFrame({name: _polars(*it) for name, it in columns.items()})


def _is_of_pandas(dtype: Any) -> bool:
    is_extension = is_instance(dtype, "pandas.api.extensions", "ExtensionDtype")
    return is_extension or is_instance(dtype, "numpy", "dtype")


def _pandas(values: list[Any], dtype: Any) -> Any:
    pandas = required("pandas")
    if _is_of_pandas(dtype):
        return pandas.Series(
            values, dtype=getattr(dtype, "subtype", dtype) if _is_sparse(dtype) else dtype
        )
    if not values:
        # It would be of floats, which would round another table's integers.
        is_number = isinstance(dtype, str) and dtype in ("int64", "float64", "bool")
        return pandas.Series([], dtype=dtype if is_number else object)
    # So would a null.
    has_rounding = {type(None), int} <= set(map(type, values))
    return pandas.Series(values, dtype=object if has_rounding else None)


def _is_sparse(dtype: Any) -> bool:
    return is_instance(dtype, "pandas", "SparseDtype")


def _named(values: list[Any], dtype: str | None) -> str | None:
    """The name of a plain column's type, which its values may widen."""
    if any(isinstance(value, bytes) for value in values):
        return "binary"
    is_large = any(isinstance(value, int) and value >= 2**63 for value in values)
    return "uint64" if is_large else dtype


def _arrow(values: list[Any], dtype: Any) -> Any:
    pyarrow = required("pyarrow")
    if isinstance(dtype, str):
        is_time = dtype == TIME
        return pyarrow.array(
            values, pyarrow.timestamp("us", "UTC") if is_time else _named(values, dtype)
        )
    array = _own_arrow(values, dtype)
    if array is None:
        return pyarrow.array([None if value is None else str(value) for value in values], "string")
    return array


def _own_arrow(values: list[Any], dtype: Any) -> Any:
    """`None` if Arrow has no type for the values."""
    pyarrow = required("pyarrow")
    if isinstance(dtype, pyarrow.DataType):
        is_coded = pyarrow.types.is_dictionary(dtype) or pyarrow.types.is_run_end_encoded(dtype)
        dtype = dtype.value_type if is_coded else dtype
        if getattr(dtype, "extension_name", "").startswith("pandas."):
            dtype = dtype.to_pandas_dtype()
    with suppress(pyarrow.ArrowException, OverflowError, TypeError, ValueError):
        if isinstance(dtype, pyarrow.DataType):
            return pyarrow.array(values, dtype)
        if is_instance(dtype, "polars", "DataType") and str(dtype) not in POLARS_ONLY:
            return _polars(values, dtype).to_arrow()
        if _is_of_pandas(dtype) and dtype != "object":
            return pyarrow.array(_pandas(values, dtype))
        if len(set(map(type, values)) - {type(None)}) <= 1:
            return pyarrow.array(values, _named(values, None))
    return None


def _polars(values: list[Any], dtype: Any) -> Any:
    polars = required("polars")
    if is_instance(dtype, "polars", "DataType"):
        return polars.Series(values, dtype=dtype)
    if isinstance(dtype, str):
        types = {TIME: polars.Datetime("us", "UTC"), "string": str, "binary": bytes, "bool": bool}
        types |= {"int64": int, "uint64": polars.UInt64, "float64": float}
        if (name := _named(values, dtype)) == "binary":
            values = [value.encode() if isinstance(value, str) else value for value in values]
        return polars.Series(values, dtype=types[name or dtype])
    if not find_spec("pyarrow"):
        return polars.Series(values)
    array = _own_arrow(values, dtype)
    if array is not None and "extension<" not in str(array.type):
        with suppress(polars.exceptions.ComputeError):
            return polars.from_arrow(array)
    return polars.Series(values, dtype=polars.Object)
