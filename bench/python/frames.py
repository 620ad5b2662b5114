"""The top 50 of each of 200 groups of a frame, beside exact Polars. `bench/run` runs this."""

import os
import subprocess
import sys
from typing import Any

# Polars reads this when it is imported.
os.environ["POLARS_MAX_THREADS"] = "2"

import polars
import topsketch
from timing import Contenders, best_seconds, print_verdict

ROUNDS = 5
EVENTS = 10_000_000
K = 50
TARGET = 2


def countries() -> Any:
    options = ["--events", str(EVENTS), "--groups", "200", "--duration", "2h"]
    csv = subprocess.check_output([sys.executable, "-m", "topsketch", "simulate", *options])
    return polars.read_csv(csv, columns=["country", "track"])


def ours(frame: Any) -> topsketch.Charts:
    return topsketch.top(frame, field="track", by="country", k=K, threads=2)


def exact(frame: Any, engine: str) -> Any:
    counts = frame.lazy().group_by("country", "track").len()
    best = counts.group_by("country").agg(polars.col("track", "len").top_k_by("len", K))
    return best.explode("track", "len").collect(engine=engine)


def recall(frame: Any) -> float:
    """The share of the true rows that we list. It exits if a bound or a proof is wrong."""
    rows = ours(frame).to_polars().rename({"group": "country", "key": "track"})
    truth = frame.group_by("country", "track").len()
    unlisted = truth.join(rows, on=["country", "track"], how="anti")
    rivals = unlisted.group_by("country").agg(rival=polars.col("len").max())
    best = exact(frame, "auto")
    bars = best.group_by("country").agg(bar=polars.col("len").min())
    rows = rows.join(truth, on=["country", "track"], how="left")
    rows = rows.join(rivals, on="country", how="left").join(bars, on="country").fill_null(0)
    count, rival = polars.col("len"), polars.col("rival")
    wrong = rows.filter(
        ~count.is_between("lower", "upper")
        | (rival > polars.col("unlisted_max"))
        | (polars.col("certain") & (rival > count))
    )
    if len(wrong) or rows["country"].n_unique() != len(bars):
        sys.exit(f"a row is wrong, or a group is missing\n{wrong}")
    return len(rows.filter(count >= polars.col("bar"))) / len(best)


def main() -> None:
    frame = countries()
    contenders: Contenders = {
        "topsketch": lambda: ours(frame),
        "polars, exact, in memory": lambda: exact(frame, "in-memory"),
        "polars, exact, streaming": lambda: exact(frame, "streaming"),
    }
    best = best_seconds(contenders, ROUNDS)
    print(f"\n## top {K} of each country of a frame, with {recall(frame):.1%} of the rows right\n")
    for name, seconds in best.items():
        print(f"{name:24} {seconds:7.2f} s")
    print_verdict(best, TARGET)


if __name__ == "__main__":
    main()
