"""`top` and `top_files` beside Spark's own ways, on two local cores. `bench/run` runs this."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil
from pyspark.sql import DataFrame, SparkSession, functions
from topsketch.spark import top, top_files

ROUNDS = 4
WORK = Path(__file__).resolve().parents[1] / "work"


class Lap(NamedTuple):
    cpu: float
    seconds: float
    shuffled: int


def session() -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.builder.master("local[2]").config("spark.driver.memory", "4g")
    builder = builder.config("spark.ui.enabled", "false")
    spark = builder.config("spark.ui.showConsoleProgress", "false").getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def workload(spark: SparkSession) -> Path:
    """The command line's lines at skew 1.0, as Parquet."""
    folder, lines = WORK / "lines.parquet", WORK / "lines-for-spark.txt"
    if not (folder / "_SUCCESS").exists():
        simulate = ["simulate", "--events", "20000000", "--keys", "5000000"]
        with lines.open("wb") as out:
            subprocess.run([sys.executable, "-m", "topsketch", *simulate], stdout=out, check=True)
        spark.read.text(str(lines)).toDF("track").write.parquet(str(folder), mode="overwrite")
        lines.unlink()
    return folder


def used(spark: SparkSession) -> Lap:
    """So far, by this process, the JVM and its Python workers."""
    statistics = spark.sparkContext._jsc.sc()
    statistics.listenerBus().waitUntilEmpty()
    shuffled = statistics.statusStore().executorList(True).head().totalShuffleWrite()
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return Lap(sum(sum(each.cpu_times()[:4]) for each in processes), time.monotonic(), shuffled)


def main() -> None:
    spark = session()
    path = workload(spark)
    plays = spark.read.parquet(str(path))
    exact = plays.groupBy("track").count().orderBy(functions.desc("count"))
    contenders: dict[str, Callable[[], DataFrame]] = {
        "top_files": lambda: top_files(spark, path, field="track"),
        "top": lambda: top(plays, "track"),
        "approx_top_k": lambda: plays.selectExpr("approx_top_k(track, 10)"),
        "groupBy": lambda: exact.limit(10),
    }
    truth = {row.track: row["count"] for row in exact.limit(10).collect()}
    laps: dict[str, list[Lap]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, run in contenders.items():
            before, rows, after = used(spark), run().collect(), used(spark)
            laps[name].append(Lap._make(b - a for a, b in zip(before, after, strict=True)))
            if name.startswith("top") and not (
                len(rows) == 10 and all(row.lower <= truth[row.key] <= row.upper for row in rows)
            ):
                sys.exit(f"{name} gave a wrong row: {rows}")
    best = {name: min(its[1:]) for name, its in laps.items()}
    print("\n## The top 10 of 20 million keys in Parquet, once warm\n")
    for name, lap in best.items():
        print(f"{name:14} {lap.cpu:6.2f} CPU-s {lap.seconds:6.2f} s {lap.shuffled:12,} B shuffled")
    for what, ratio, target in [
        ("top_files' CPU, approx_top_k", best["approx_top_k"].cpu / best["top_files"].cpu, 2),
        ("top's CPU, groupBy", best["groupBy"].cpu / best["top"].cpu, 1),
        ("top's time, groupBy", best["groupBy"].seconds / best["top"].seconds, 1),
        ("top's shuffle, groupBy", best["groupBy"].shuffled / best["top"].shuffled, 100),
    ]:
        print(f"{what}: {ratio:.2f}x (target {target}x: {'met' if ratio >= target else 'MISSED'})")
    spark.stop()


if __name__ == "__main__":
    main()
