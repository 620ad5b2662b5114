"""The Python package beside PyArrow, pandas, Polars and DataSketches. `bench/run` runs this."""

import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

import datasketches
import pandas
import polars
import pyarrow
from timing import Contenders, best_seconds, print_verdict
from topsketch import TopK

ROUNDS = 7
EVENTS = 2_000_000


def updated(keys: Any) -> TopK:
    top = TopK("64KiB")
    top.update(keys)
    return top


def added(keys: list[str]) -> TopK:
    top = TopK("64KiB")
    for key in keys:
        top.add(key)
    return top


def their_added(keys: list[str]) -> None:
    # 1,024 slots of 58 bytes are the nearest to our 64 KiB.
    sketch = datasketches.frequent_strings_sketch(10)
    for key in keys:
        sketch.update(key)


def race(
    title: str, target: float, truth: Counter[str], ours: Callable[[], TopK], peers: Contenders
) -> None:
    best = best_seconds({"topsketch": ours, **peers}, ROUNDS)
    chart = ours().top(10)
    if not all(row.certain and row.lower <= truth[str(row.key)] <= row.upper for row in chart):
        sys.exit(f"{title}: a row is wrong or not certain\n{chart}")
    print(f"\n## {title}\n")
    for name, seconds in best.items():
        print(f"{name:24} {seconds * 1e9 / EVENTS:7.1f} ns an item")
    print_verdict(best, target)


def main() -> None:
    simulate = [sys.executable, "-m", "topsketch", "simulate", "--events", str(EVENTS)]
    keys = subprocess.check_output(simulate, text=True).split()
    truth = Counter(keys)
    arrow = pyarrow.array(keys)
    objects, backed = (
        pandas.Series(keys, dtype=object),
        pandas.Series(keys, dtype="string[pyarrow]"),
    )
    series = polars.Series(keys)
    of_list: Contenders = {
        "pyarrow value_counts": lambda: pyarrow.array(keys).value_counts(),
        "Counter": lambda: Counter(keys),
    }
    race("update of a list", 3, truth, lambda: updated(keys), of_list)
    of_arrow: Contenders = {
        "pandas value_counts": backed.value_counts,
        "pyarrow value_counts": arrow.value_counts,
        "polars value_counts": series.value_counts,
    }
    race("update of an Arrow column", 5, truth, lambda: updated(arrow), of_arrow)
    race("update of a pandas column in Arrow", 5, truth, lambda: updated(backed), of_arrow)
    of_objects: Contenders = {"pandas value_counts": objects.value_counts}
    race("update of a pandas column of objects", 5, truth, lambda: updated(objects), of_objects)
    one_by_one: Contenders = {"datasketches": lambda: their_added(keys)}
    race("add, an item a call", 1.5, truth, lambda: added(keys), one_by_one)


if __name__ == "__main__":
    main()
