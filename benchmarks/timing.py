"""How everything here is timed and printed."""

import gc
import time
from pathlib import Path

import exactvat

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus" / "pomdp"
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
    return best_time(function, lambda: [exactvat.Transducer.from_parts(model.parts()) for model in models])


def seconds(value):
    return f"{value * 1000:.3g} ms" if value < 1 else f"{value:.3g} s"


def ratio(value):
    return f"{value:,.0f}×" if value >= 10 else f"{value:.1f}×"


def heading(title, *columns):
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
