"""How everything here is timed and printed."""

import gc
import os
import subprocess
import sys
import time
from pathlib import Path

import exactvat

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus" / "pomdp"
COMMAND = Path(sys.executable).with_name("exactvat")
PATIENCE = 3.0


def best_time(call, prepare=tuple, repeats=5):
    """The least time of `call(*prepare())`, and its result. Slow calls are not repeated."""
    times = []
    while len(times) < repeats and sum(times) < PATIENCE:
        arguments = prepare()
        gc.collect()
        start = time.perf_counter()
        result = call(*arguments)
        times.append(time.perf_counter() - start)
    return min(times), result


def time_ours(function, *models):
    """Each call gets models that are as if just loaded, so that nothing cached in them is reused."""
    return best_time(function, lambda: [exactvat.Transducer._from_parts(model._parts()) for model in models])


def seconds(value):
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def ratio(value):
    return f"{value:,.0f}×" if value >= 10 else f"{value:.1f}×" if value >= 0.1 else f"{value:.2f}×"


def heading(title, *columns):
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


# A child inherits its parent's peak of memory, so a small process stands between.
_MEASURE = """import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss, os.waitstatus_to_exitcode(status))"""


def in_the_shell(*command, repeats=1, **environment):
    """The least time, the peak of memory in MB, and the exit code."""
    runs = []
    while len(runs) < repeats and sum(run[0] for run in runs) < PATIENCE:
        measuring = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
        result = subprocess.run(measuring, env=os.environ | environment, capture_output=True, text=True, check=True)
        elapsed, peak, code = result.stdout.splitlines()[-1].split()
        assert code in "013", (command, result.stderr)
        runs.append((float(elapsed), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6, int(code)))
    return min(runs)
