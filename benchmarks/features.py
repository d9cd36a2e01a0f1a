"""Every other construction and decision, on a small and a large model, and the two that have a baseline."""

import exactvat as xv
from benchmarks import baselines, families
from benchmarks.equivalence import with_blend
from benchmarks.timing import CORPUS, best_time, heading, ratio, row, seconds, time_ours
from exactvat import zoo


def against_baselines():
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


def each_feature():
    def classify(model):
        dict(classes := xv.classify(model))  # each class is decided on demand
        return classes

    def walk(model):
        return xv.retrodict(model, [(action, None) for action in model.actions] * 10)

    tasks = {
        "minimal_linear": xv.minimal_linear,
        "canonical_dimension": xv.canonical_dimension,
        "epsilon_transducer": xv.epsilon_transducer,
        "belief_transducer": xv.belief_transducer,
        "classify": classify,
        "reversible": xv.reversible,
        "anticipation_free, input-Moore": lambda model: xv.anticipation_free(model, input_moore=True),
        "anticipation_free, reversed": lambda model: xv.anticipation_free(model, reversed=True),
        "homomorphism onto itself": lambda model: xv.homomorphism(model, model),
        "retrodict, 10 steps an action": walk,
        "InterfaceTable.of, 3 steps": lambda model: xv.InterfaceTable.of(model, 2),
    }
    models = {
        "tiger": zoo.tiger(),
        "deck, 5 cards": zoo.deck(3, 2),
        "early slip, 20×20": zoo.gridworld_early_slip(20),
        "sparse(1000)": xv.from_document(families.sparse(1000, seed=3)),
    }
    heading("Each feature, and checking its certificate", "Function", *models)
    for name, task in tasks.items():
        cells = []
        for model in models.values():
            time, result = time_ours(task, model)
            checking = " (unknown)" * (getattr(result, "outcome", None) == "unknown")
            if not checking and hasattr(type(result), "certificate"):
                checking = (
                    f" + {seconds(best_time(xv.check, lambda result=result: [result.certificate], repeats=1)[0])}"
                )
            cells.append(seconds(time) + checking)
        row(name, *cells)


def run():
    against_baselines()
    each_feature()
