"""The CPU time of a cold `cargo build --release`, beside the first release's."""

import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "bench/work/build"
FIRST_RELEASE = "8628221"
TARGET = 0.5


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(name: str, source: Path, target: Path) -> float:
    """Prints what the build took, without its downloads, and gives its CPU time."""
    subprocess.run(["cargo", "fetch", "--quiet", "--locked"], cwd=source, check=True)
    start, cpu_before = time.perf_counter(), cpu_seconds()
    command = ["cargo", "build", "--quiet", "--release", "--locked", "--timings"]
    subprocess.run([*command, "--target-dir", target], cwd=source, check=True)
    seconds, cpu = time.perf_counter() - start, cpu_seconds() - cpu_before
    megabytes = (target / "release/topsketch").stat().st_size / 1e6
    print(f"{name:18} {cpu:5.0f} CPU-s {seconds:5.0f} s {megabytes:4.0f} MB", flush=True)
    return cpu


if __name__ == "__main__":
    print("\n## A cold build\n")
    shutil.rmtree(WORK, ignore_errors=True)
    ours = build("this checkout", ROOT, WORK / "ours")
    # Outside the checkout, whose .cargo/config.toml would apply to it.
    with tempfile.TemporaryDirectory() as source:
        files = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=files, cwd=source, check=True)
        ratio = ours / build("the first release", Path(source), WORK / "first")
    verdict = "met" if ratio <= TARGET else "MISSED"
    print(f"{ratio:.2f} of its CPU time (target {TARGET} at most: {verdict})")
    print(f"Each crate's time is in {WORK}/*/cargo-timings.")
