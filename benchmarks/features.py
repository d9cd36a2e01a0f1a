"""The other constructions and decisions that have a baseline."""

import exactvat as xv
from benchmarks import baselines
from benchmarks.equivalence import with_blend
from benchmarks.timing import CORPUS, best_time, heading, ratio, row, seconds, time_ours
from exactvat import zoo


def run():
    heading("Other features against baselines", "Task", "exactvat", "Baseline")
    if (path := CORPUS / "sarsop_TagAvoid.pomdp").exists():
        model = xv.load(path)
        problem = baselines.joint(*with_blend(xv.to_document(model)))
        theirs, _ = best_time(baselines.with_floats, lambda: problem)
        for task, function in (("rank", xv.minimal_linear), ("reversibility, all horizons", xv.reversible)):
            ours, _ = time_ours(function, model)
            row(
                f"TagAvoid: {task}",
                seconds(ours),
                f"one float equivalence check: {seconds(theirs)} ({ratio(theirs / ours)})",
            )
    ours, beliefs = time_ours(lambda model: xv.beliefs_to_depth(model, 10), zoo.mess3())
    theirs, count = best_time(baselines.beliefs_with_fractions, lambda: (xv.to_document(zoo.mess3()), 10))
    assert count == len(beliefs)
    row(
        f"Mess3: the {count:,} beliefs to depth 10",
        seconds(ours),
        f"Fractions: {seconds(theirs)} ({ratio(theirs / ours)})",
    )
