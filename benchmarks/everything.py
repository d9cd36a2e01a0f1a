"""Every feature, through Python and through the shell, on a small and a large model that nothing was tuned to."""

import contextlib
import json
import sys
import tempfile
import warnings
from pathlib import Path

import exactvat as xv
from benchmarks import families
from benchmarks.timing import COMMAND, best_time, heading, in_the_shell, ratio, row, seconds, time_ours

CAPACITIES = 3, 30
HISTORY = [("first", None), ("second", None)] * 10
SUITE = (
    '[[claims]]\ncheck = "equiv"\nmodels = ["a.json", "twin.json"]\n[[claims]]\ncheck = "valid"\nmodels = "a.json"\n'
)


def classify(model):
    dict(classes := xv.classify(model))  # each class is decided on demand
    return classes


def tasks(a, twin, b):
    """A title, the command, the function and its models."""
    yield "load", "info a.json", lambda: xv.load("a.json"), []
    for suffix in ("json", "pomdp", "drn", "dot"):
        yield f"save .{suffix}", f"convert a.json out.{suffix}", lambda m, x=suffix: xv.save(m, f"out.{x}"), [a]
        if suffix != "json":
            yield f"load .{suffix}", f"info out.{suffix}", lambda x=suffix: xv.load(f"out.{x}"), []
    yield "equivalent, yes", "equiv a.json twin.json", xv.equivalent, [a, twin]
    yield "equivalent, no", "equiv a.json b.json", xv.equivalent, [a, b]
    yield "bisimilar", "bisim a.json twin.json", xv.bisimilar, [a, twin]
    yield "homomorphism", "homomorphism a.json a.json --map map.json", xv.homomorphism, [a, a]
    for kind, function in (
        ("quotient", xv.quotient),
        ("linear", xv.minimal_linear),
        ("nonnegative", xv.minimal_nonnegative),
        ("epsilon", xv.epsilon_transducer),
    ):
        yield f"minimize: {kind}", f"minimize a.json --to {kind}", function, [a]
    yield "beliefs", "beliefs a.json", xv.belief_transducer, [a]
    yield "beliefs to depth 6", "beliefs a.json --depth 6", lambda m: xv.beliefs_to_depth(m, 6), [a]
    yield "classify", "classify a.json", classify, [a]
    yield "reversible", "reversible a.json", xv.reversible, [a]
    yield "anticipation", "anticipation a.json --reversed", lambda m: xv.anticipation_free(m, reversed=True), [a]
    yield "valid", "valid a.json", xv.valid, [a]
    yield (
        "retrodict, 20 steps",
        "retrodict a.json --history" + " first second" * 10,
        lambda m: xv.retrodict(m, HISTORY),
        [a],
    )
    yield "table, 4 steps", "convert a.json t.json --to table --horizon 3", lambda m: xv.InterfaceTable.of(m, 3), [a]
    yield "draw .dot", "draw a.json -o picture.dot", lambda m: xv.draw(m, "picture.dot"), [a]
    yield "distance, T = 8", "distance a.json b.json --horizon 8", lambda *m: xv.distance(*m, 8), [a, b]
    yield "safety, T = 8", "safety a.json --avoid done --horizon 8", lambda m: xv.safety(m, "done", 8), [a]
    yield "audit, 2 claims", "audit suite.toml -o FRESH", lambda: xv.audit("suite.toml", tempfile.mkdtemp(dir=".")), []
    yield "train, 20 steps", "train a.json -o w --steps 20", lambda m: xv.neural.train(m, steps=20), [a]
    yield (
        "crosscheck, depth 6",
        "crosscheck w a.json --depth 6",
        lambda m: str(xv.neural.crosscheck(xv.neural.load("w"), m, depth=6)),
        [a],
    )


def measure(title, command, function, models, baseline):
    time, result = time_ours(function, *models)
    proof, words = ["", ""], command.replace("FRESH", tempfile.mkdtemp(dir=".")).split()
    if hasattr(type(result), "certificate") and getattr(result, "outcome", None) != "unknown":
        writing, _ = best_time(lambda: result.certificate.save("proof.json"), repeats=1)
        proof, words = (
            [seconds(writing), seconds(best_time(xv.check, lambda: ["proof.json"], repeats=1)[0])],
            [*words, "--certificate", "proof.json"],
        )
    shell, peak, code = in_the_shell(COMMAND, *words)
    row(
        title + " (unknown)" * (code == 3),
        seconds(time),
        *proof,
        f"{seconds(shell)} ({ratio(shell / baseline)})",
        f"{peak:.0f}",
    )


def run():
    for capacity in CAPACITIES:
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.chdir(folder),
            warnings.catch_warnings(action="ignore"),
        ):
            a, b = families.queues(capacity), families.queues(capacity, "1/3")
            twin = xv.from_document(families.blend(xv.to_document(a), len(a.states) // 4, seed=7))
            for name, model in (("a", a), ("twin", twin), ("b", b)):
                xv.save(model, f"{name}.json")
            Path("map.json").write_text(json.dumps({}))
            Path("suite.toml").write_text(SUITE)
            baseline = in_the_shell(sys.executable, "-c", "import json, numpy; json.load(open('a.json'))", repeats=5)[0]
            heading(
                f"Every feature on {a.sizes}",
                "Feature",
                "Python",
                "Certificate",
                "Check",
                "Shell (over the baseline)",
                "MB",
            )
            for task in tasks(a, twin, b):
                measure(*task, baseline)
