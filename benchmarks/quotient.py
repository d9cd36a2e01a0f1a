"""`quotient` against Storm's bisimulation, and its growth on the worst case for refinement rounds."""

import statistics

import stormpy
from stormpy.transformations import perform_bisimulation

import exactvat
from benchmarks import families, storm
from benchmarks.timing import best_time, heading, ratio, row, seconds, time_ours

MODES = {"RationalFunction": stormpy.RationalFunction, "float": float}


def against_storm():
    heading("quotient against Storm", "Chain", "States", "Blocks", "exactvat", *(f"Storm, {mode}" for mode in MODES))
    ratios = {mode: [] for mode in MODES}
    for name, (file, constants, label) in storm.CHAINS.items():
        model = storm.as_transducer(storm.build(file, constants, label, stormpy.Rational)[0], label)
        ours, result = time_ours(exactvat.quotient, model)
        blocks, cells = len(result.model.states), []
        for mode, value_type in MODES.items():
            built = storm.build(file, constants, label, value_type)
            theirs, reduced = best_time(perform_bisimulation, lambda built=built: built, repeats=3)
            ratios[mode].append(theirs / ours)
            other_count = "" if reduced.nr_states == blocks else f", {reduced.nr_states:,} blocks"
            cells.append(f"{seconds(theirs)} ({ratio(theirs / ours)}{other_count})")
        row(name, f"{len(model.states):,}", f"{blocks:,}", seconds(ours), *cells)
    row("geometric mean", "", "", "", *(ratio(statistics.geometric_mean(values)) for values in ratios.values()))


def growth():
    heading("quotient of corridor", "States", "Time", "Per state")
    for size in (10**4, 10**5, 10**6):
        time, result = time_ours(exactvat.quotient, exactvat.from_document(families.corridor(size)))
        assert len(result.model.states) == size
        row(f"{size:,}", seconds(time), f"{time / size * 1e9:.0f} ns")


def run():
    against_storm()
    growth()
