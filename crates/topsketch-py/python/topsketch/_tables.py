"""The tables and columns of pandas, Polars, PyArrow and DuckDB, behind one interface."""

import importlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any, Literal, TypeAlias

Library: TypeAlias = Literal["pandas", "polars", "pyarrow"]

# Makes an Arrow array of Python objects, which are those of the column at a place.
Encode: TypeAlias = Callable[[int, Iterable[Any]], Any]

# Tables with Arrow's C interface that have the rows in order, and the type that each column had.
Loaded: TypeAlias = tuple[list[Any], list[Any]]

# Polars exports these types in forms that are not Arrow's.
POLARS_ONLY = ("Object", "Int128", "UInt128")

_UNNAMED = "key"

# Chunks of fewer rows than this are faster joined.
_LEAST_CHUNK = 4096


class Table(ABC):
    library: Library
    names: list[str]

    @abstractmethod
    def load(self, places: Sequence[int], encode: Encode) -> Loaded:
        """Reads the columns at these places."""


def is_instance(value: object, module: str, *classes: str) -> bool:
    """An object of a library can exist only if that is imported already."""
    found = sys.modules.get(module)
    return found is not None and isinstance(value, tuple(getattr(found, name) for name in classes))


def is_column(data: object) -> bool:
    return (
        is_instance(data, "pandas", "Series", "Index")
        or is_instance(data, "pandas.api.extensions", "ExtensionArray")
        or is_instance(data, "polars", "Series")
        or is_instance(data, "pyarrow", "Array", "ChunkedArray")
        or is_instance(data, "numpy", "ndarray")
    )


def opened(data: Any) -> Table | None:
    """`None` if it is neither a table nor a column."""
    if is_instance(data, "polars", "Series"):
        return _Polars(data.to_frame(data.name or _UNNAMED))
    if is_instance(data, "polars", "DataFrame", "LazyFrame"):
        return _Polars(data)
    if is_instance(data, "pyarrow", "Array", "ChunkedArray"):
        return _Arrow(required("pyarrow").table({_UNNAMED: data}))
    if is_instance(data, "numpy", "ndarray") and data.ndim != 1:
        raise TypeError(f"a column has one dimension, not {data.ndim}")
    if is_column(data):
        # A Series would make floats of masked integers, and takes no MultiIndex.
        if is_instance(data, "numpy.ma", "MaskedArray") or is_instance(
            data, "pandas", "MultiIndex"
        ):
            data = required("pandas").Series(data.tolist(), dtype=object)
        column = required("pandas").Series(data, copy=False)
        return _Pandas(column.to_frame(_UNNAMED if column.name is None else column.name))
    if is_instance(data, "pandas", "DataFrame"):
        return _Pandas(data)
    if is_instance(data, "duckdb", "DuckDBPyRelation"):
        return _Relation(data)
    if is_instance(data, "duckdb", "DuckDBPyConnection"):
        return _Arrow(data.to_arrow_reader())
    if is_instance(data, "pyspark.sql", "DataFrame"):
        raise TypeError("the functions for Spark's DataFrames are in topsketch.spark")
    if type(data).__name__.endswith("GroupBy"):
        raise TypeError("give the table itself, not its groups, and name their columns with by")
    return _Arrow(data) if hasattr(data, "__arrow_c_stream__") else None


def required(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise ImportError(f"this needs {package}: pip install {package.split('.')[0]}") from error


class _Pandas(Table):
    library = "pandas"

    def __init__(self, frame: Any) -> None:
        self._frame, self.names = frame, list(map(str, frame.columns))

    def load(self, places: Sequence[int], encode: Encode) -> Loaded:
        columns = {at: self._frame.iloc[:, at] for at in places}
        arrays = {str(at): _from_pandas(column, at, encode) for at, column in columns.items()}
        return [required("pyarrow").table(arrays)], [column.dtype for column in columns.values()]


def _from_pandas(column: Any, place: int, encode: Encode) -> Any:
    pandas, pyarrow, dtype = required("pandas"), required("pyarrow"), column.dtype
    if isinstance(dtype, pandas.SparseDtype):
        return _from_pandas(column.sparse.to_dense(), place, encode)
    if isinstance(dtype, pandas.CategoricalDtype):
        values = pyarrow.chunked_array(_from_pandas(dtype.categories.to_series(), place, encode))
        codes = column.cat.codes.to_numpy()
        return pyarrow.DictionaryArray.from_arrays(codes, values.combine_chunks(), mask=codes < 0)
    if isinstance(dtype, pandas.ArrowDtype):
        return _from_arrow(pyarrow.array(column), place, encode)
    if dtype.kind in "biufmM" or pandas.api.types.infer_dtype(column) == "string":
        return pyarrow.array(column, from_pandas=True)
    try:
        codes, different = pandas.factorize(column)
    except TypeError:
        # Lists and dicts are not hashable.
        return encode(place, column)
    return encode(place, different).take(pyarrow.array(codes, mask=codes < 0))


def _from_arrow(column: Any, place: int, encode: Encode) -> Any:
    """An extension's storage does not say what it means: a period is stored as its ordinal."""
    if hasattr(column.type, "index_type") and hasattr(column.type.value_type, "extension_name"):
        column = required("pyarrow").chunked_array(column)
        parts = [chunk.dictionary_decode() for chunk in column.chunks]
        column = required("pyarrow").chunked_array(parts, column.type.value_type)
    if not hasattr(column.type, "extension_name"):
        return column
    if column.type.extension_name.startswith("pandas."):
        return _from_pandas(column.to_pandas(), place, encode)
    return encode(place, column.to_pylist())


class _Polars(Table):
    library = "polars"

    def __init__(self, frame: Any) -> None:
        self._frame, self.names = frame, frame.collect_schema().names()

    def load(self, places: Sequence[int], encode: Encode) -> Loaded:
        polars = required("polars")
        frame = self._frame.lazy().select(polars.nth(places)).collect()

        def exportable(at: int, column: Any) -> Any:
            if str(column.dtype) in POLARS_ONLY:
                column = polars.Series(column.name, encode(at, column))
            return column.cast(_without_null(column.dtype))

        return _chunks(polars.DataFrame(list(map(exportable, places, frame)))), frame.dtypes


def _without_null(dtype: Any) -> Any:
    """Polars exports its type `Null` with a buffer that Arrow does not allow."""
    polars = required("polars")
    if dtype == polars.Struct:
        return polars.Struct({field.name: _without_null(field.dtype) for field in dtype.fields})
    if dtype == polars.List:
        return polars.List(_without_null(dtype.inner))
    return polars.String if dtype == polars.Null else dtype


def _chunks(frame: Any) -> list[Any]:
    """Polars would copy a frame into one chunk to export it, at about 25 ns a row."""
    if frame.n_chunks() * _LEAST_CHUNK > len(frame):
        return [frame]
    ends = {0, *(end for column in frame for end in accumulate(column.chunk_lengths()))}
    return [frame[start:end] for start, end in pairwise(sorted(ends))]


class _Arrow(Table):
    library = "pyarrow"

    def __init__(self, stream: Any) -> None:
        self._reader = required("pyarrow").RecordBatchReader.from_stream(stream)
        self.names = self._reader.schema.names

    def load(self, places: Sequence[int], encode: Encode) -> Loaded:
        pyarrow = required("pyarrow")
        schema = pyarrow.schema(self._reader.schema.field(at) for at in places)
        table = pyarrow.Table.from_batches((batch.select(places) for batch in self._reader), schema)
        return _loaded(table, places, encode)


class _Relation(Table):
    """DuckDB computes only the columns that are asked of it."""

    library = "pyarrow"

    def __init__(self, relation: Any) -> None:
        self._relation, self.names = relation, relation.columns

    def load(self, places: Sequence[int], encode: Encode) -> Loaded:
        chosen = self._relation.project(", ".join(f"#{at + 1}" for at in places))
        return _loaded(required("pyarrow").table(chosen), places, encode)


def _loaded(table: Any, places: Sequence[int], encode: Encode) -> Loaded:
    columns = zip(places, table.columns, strict=True)
    arrays = {str(at): _from_arrow(column, at, encode) for at, column in columns}
    return [required("pyarrow").table(arrays)], table.schema.types
