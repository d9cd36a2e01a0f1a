"""`distance` against the plain recurrence, and its intervals where the tree is too large."""

import exactvat as xv
from benchmarks import recurrence
from benchmarks.timing import best_time, heading, ratio, row, seconds, time_ours
from exactvat import zoo


def run():
    tigers = zoo.tiger(), zoo.tiger("4/5")
    heading("Distance against the plain recurrence", "Models", "exactvat", "Fractions")
    ours, result = time_ours(lambda *models: xv.distance(*models, 8), *tigers)
    theirs, value = best_time(recurrence.distance, lambda: [*map(xv.to_document, tigers), 8])
    assert result.lower == result.upper == value
    row("tiger, T = 8", seconds(ours), f"{seconds(theirs)} ({ratio(theirs / ours)})")

    heading("Distance at the default limit", "Models", "T", "Lower", "Upper", "Time", "Checking")
    for name, models, horizon in (
        ("tiger, hearing 17/20 and 4/5", tigers, 40),
        ("the same", tigers, 100),
        ("10×10 gridworld, one cell's slip 1/10 and 11/100", (zoo.gridworld(10), zoo.gridworld_wet_cell(10)), 100),
        ("4×4, the same, showing only bumps", (zoo.gridworld(hidden=True), zoo.gridworld_wet_cell(hidden=True)), 30),
        ("Mess3, x = 1/20 and 3/50", (zoo.mess3(), zoo.mess3("3/50")), 50),
    ):
        time, result = time_ours(lambda *pair, horizon=horizon: xv.distance(*pair, horizon), *models)
        checking, _ = best_time(xv.check, lambda result=result: [result.certificate], repeats=1)
        upper = "exact" if result.exact else f"{float(result.upper):.4g}"
        row(name, horizon, f"{float(result.lower):.4g}", upper, seconds(time), seconds(checking))
