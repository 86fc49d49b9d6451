"""What the benchmarks share: the real data, a clock, and a way to run a command."""

import subprocess
import sys
import time
from pathlib import Path

import psutil

MAPS = Path(__file__).parents[2] / "shared/data/maps"


def check_real_data():
    if not MAPS.exists():
        print(f"Skipped: the real data is not in {MAPS}.")
    return MAPS.exists()


def time_function(function, repeats=3):
    """The result, and the least time of several calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return result, min(times)


def measure_process(*arguments, program=sys.executable):
    """Seconds and peak gigabytes of a process."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([program, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        sys.exit(f"Failed: {arguments}")
    return time.perf_counter() - start, peak / 1e9
