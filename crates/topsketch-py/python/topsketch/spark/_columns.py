"""The columns that a user names, and how their values travel through Python."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from pyspark.sql import Column, DataFrame, functions, types

Name: TypeAlias = str | Column
Names: TypeAlias = Name | Sequence[Name]

NATIVE_KEYS = types.StringType | types.BinaryType | types.IntegralType
NATIVE_GROUPS = NATIVE_KEYS | types.DateType | types.BooleanType

# JSON has only milliseconds by default.
_JSON = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
    "timeZone": "UTC",
}


def column(name: Name) -> Column:
    return functions.col(name) if isinstance(name, str) else name


def listed(names: Names | None) -> list[Column]:
    given = [names] if isinstance(names, str | Column) else names
    return [column(name) for name in given or ()]


def selected(df: DataFrame, names: Sequence[Name]) -> tuple[DataFrame, list[Column]]:
    """Only these columns. One such as `explode` is allowed in a select and nowhere else."""
    df = df.select(*map(column, names)).toDF(*(f"column{at}" for at in range(len(names))))
    return df, [functions.col(name) for name in df.columns]


def type_of(df: DataFrame, values: Column) -> types.DataType:
    return df.select(values).schema[0].dataType


def weights(df: DataFrame, name: Name | None) -> Column | None:
    if name is None:
        return None
    found = type_of(df, column(name))
    if not isinstance(found, types.NumericType):
        raise TypeError(f"a weight is a whole number, not {found.simpleString()}")
    return column(name)


def as_text(df: DataFrame, parts: list[Column]) -> Column:
    """A key for a summary that other programs read. Several parts are joined as in files' keys."""
    kinds = [type_of(df, part) for part in parts]
    if len(parts) == 1 and isinstance(kinds[0], NATIVE_KEYS):
        return parts[0]
    texts = [_with_one_zero(*pair).cast("string") for pair in zip(parts, kinds, strict=True)]
    if len(parts) == 1:
        return texts[0]
    for character, escaped in ("\\", r"\\"), ("\t", r"\t"):
        change = functions.lit(character), functions.lit(escaped)
        texts = [functions.replace(text, *change) for text in texts]
    joined = functions.concat_ws("\t", *texts)
    return joined.cast("binary") if types.BinaryType() in kinds else joined


class Carrier:
    """Carries a column through Python: as it is if its type is `native`, and else as JSON."""

    def __init__(self, df: DataFrame, values: Column, native: Any) -> None:
        self.own_type = type_of(df, values)
        self.is_native = isinstance(self.own_type, native)
        values = _with_one_zero(values, self.own_type)
        as_json = functions.to_json(functions.struct(values.alias("value")), _JSON)
        self.packed = values if self.is_native else as_json
        self.packed_type = self.own_type if self.is_native else types.StringType()

    def unpacked(self, name: str) -> Column:
        if self.is_native:
            return functions.col(name)
        schema = types.StructType([types.StructField("value", self.own_type)])
        return functions.from_json(name, schema, _JSON)["value"]


def _with_one_zero(values: Column, kind: types.DataType) -> Column:
    """Spark groups -0.0 with 0.0."""
    if not isinstance(kind, types.FloatType | types.DoubleType):
        return values
    return functions.when(values == 0, functions.abs(values)).otherwise(values)
