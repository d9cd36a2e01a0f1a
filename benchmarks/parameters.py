"""Symbolic weights: against Storm's parametric bisimulation, and against the same question with numbers."""

import itertools

import stormpy
from stormpy.transformations import perform_bisimulation

import exactvat as xv
from benchmarks import storm
from benchmarks.timing import best_time, heading, ratio, row, seconds, time_ours
from exactvat import zoo


def run():
    heading("Parameters", "Task", "exactvat", "Against")
    built = storm.build("pdtmc/brp16_2.pm", {"N": 2048, "MAX": 10}, "error", stormpy.RationalFunction)
    model = storm.as_transducer(built[0], "error")
    ours, result = time_ours(xv.quotient, model)
    theirs, reduced = best_time(perform_bisimulation, lambda: built, repeats=3)
    assert len(result.model.states) == reduced.nr_states
    task = f"quotient of parametric brp, {len(model.states):,} states to {reduced.nr_states:,}"
    row(task, seconds(ours), f"Storm: {seconds(theirs)} ({ratio(theirs / ours)})")

    def grids(size, other, slip, bias, stall):
        return [build(size, slip, bias=bias, stall=stall) for build in (zoo.gridworld, other)]

    # New names each time, because arithmetic on rational functions remembers its results.
    names = ([f"{letter}{i}" for letter in "pbs"] for i in itertools.count())
    symbolic, decision = best_time(xv.equivalent, lambda: grids(20, zoo.gridworld_early_slip, *next(names)))
    rational, _ = time_ours(xv.equivalent, *grids(20, zoo.gridworld_early_slip, "1/10", "1/3", "1/7"))
    assert decision and not decision.rests_on_solver
    task = "20×20 gridworld with 3 parameters, against its early slip"
    row(task, seconds(symbolic), f"with numbers: {seconds(rational)} ({ratio(symbolic / rational)} as long)")
    for size in (4, 20):
        time, _ = time_ours(
            lambda *pair: xv.equivalent(*pair).holds_iff, *grids(size, zoo.gridworld_bug, "p", "b", "s")
        )
        row(f"`holds_iff` of the {size}×{size} one against its bug", seconds(time), "")
    for name, model in (
        ("4×4 early slip", zoo.gridworld_early_slip()),
        ("20×20 early slip", zoo.gridworld_early_slip(20)),
    ):
        time, result = time_ours(xv.minimal_nonnegative, model)
        row(f"`minimal_nonnegative` of the {name}: {result.lower} to {result.upper} states", seconds(time), "")
