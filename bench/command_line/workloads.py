"""The benchmark's files. Each is made once, from a seed, and kept in bench/work."""

import os
import struct
import subprocess
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
TOPSKETCH = os.environ.get("TOPSKETCH", str(ROOT / "target/release/topsketch"))
WORK = ROOT / "bench/work"
PACKETS = 10_000_000

duckdb.execute("set enable_progress_bar = false")


def kept(name: str, make: Callable[[Path], object]) -> Path:
    path = WORK / name
    if not path.exists():
        WORK.mkdir(exist_ok=True)
        unfinished = WORK / f"unfinished-{name}"
        make(unfinished)
        unfinished.rename(path)
    return path


def simulated(name: str, *options: object) -> Path:
    def make(path: Path) -> None:
        with path.open("wb") as out:
            subprocess.run([TOPSKETCH, "simulate", *map(str, options)], stdout=out, check=True)

    return kept(name, make)


def lines(skew: float, events: int = 20_000_000) -> Path:
    keys = 5_000_000 if skew == 1.0 else 20_000_000
    name = f"lines-{skew}-{events}.txt"
    return simulated(name, "--events", events, "--keys", keys, "--skew", skew)


def plays(extension: str) -> Path:
    """10 million rows of time, country, track, user and ms_played, as DuckDB writes them."""
    bare = simulated("plays-bare.csv", "--events", 10_000_000, "--groups", 200)
    rows = f"""
        select time, country, track, hash(n) % 1000000 as "user", hash(-n) % 300000 as ms_played
        from (select *, row_number() over () as n from read_csv('{bare}', all_varchar = true))
    """
    kind = {"csv": "csv", "jsonl": "json", "parquet": "parquet"}[extension]
    return kept(
        f"plays.{extension}", lambda path: duckdb.sql(f"copy ({rows}) to '{path}' (format {kind})")
    )


def countries() -> Path:
    """10 million rows of time, country and track: 200 countries over two hours."""
    return simulated("countries.csv", "--events", 10_000_000, "--groups", 200, "--duration", "2h")


def day() -> Path:
    """2 million such rows: one country over 24 hours."""
    return simulated("day.csv", "--events", 2_000_000, "--duration", "24h")


def access_log() -> Path:
    """5 million lines of a Combined log: a million clients and paths with ids, both of skew 1."""
    rows = """
        select format(
            '{}.{}.{}.{} - - [01/Mar/2026:10:00:00 +0000] "GET /{}/{}/photos HTTP/1.1" 200 {} "-" '
            '"Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"',
            ip % 223 + 1, ip >> 8 & 255, ip >> 16 & 255, ip >> 24 & 255,
            'shop' || page % 500, page, hash(n) % 90000
        ) from (
            select n, hash(pow(1e6, hash(n) / 2^64)::int) as ip,
                pow(1e6, hash(-n) / 2^64)::int as page
            from range(5000000) as numbers(n)
        )
    """
    options = "(format csv, header false, quote '', delimiter '|')"
    return kept("access.log", lambda path: duckdb.sql(f"copy ({rows}) to '{path}' {options}"))


def packets() -> Path:
    """Ethernet frames of the least size, with UDP from a million addresses of skew 1."""

    def make(path: Path) -> None:
        weights = np.cumsum(1 / np.arange(1, 1_000_001))
        ranks = np.searchsorted(weights, np.random.default_rng(1).random(PACKETS) * weights[-1])
        sources = ((ranks + 1) * 0x9E3779B1 % 2**32).astype(">u4")
        ethernet = bytes(12) + b"\x08\x00"
        ip = struct.pack(">BBHIBBH4x4B", 0x45, 0, 46, 0, 64, 17, 0, 192, 0, 2, 1)
        udp = struct.pack(">4H18x", 40_000, 9, 26, 0)
        record = struct.pack("<4I", 1_772_359_200, 0, 60, 60) + ethernet + ip + udp
        records = np.tile(np.frombuffer(record, np.uint8), (PACKETS, 1))
        records[:, 42:46] = sources.view(np.uint8).reshape(-1, 4)
        with path.open("wb") as out:
            out.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
            records.tofile(out)

    return kept("packets.pcap", make)
