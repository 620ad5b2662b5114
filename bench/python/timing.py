"""Times contenders in turns, and judges a ratio."""

import time
from collections.abc import Callable

Contenders = dict[str, Callable[[], object]]


def best_seconds(contenders: Contenders, rounds: int) -> dict[str, float]:
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, run in contenders.items():
            start = time.perf_counter()
            run()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def print_verdict(seconds: dict[str, float], target: float) -> None:
    ratio = min(its for name, its in seconds.items() if name != "topsketch") / seconds["topsketch"]
    verdict = "met" if ratio >= target else "MISSED"
    print(f"{ratio:.2f}x the fastest peer (target {target}x: {verdict})", flush=True)
