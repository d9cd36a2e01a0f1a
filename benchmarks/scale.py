"""Through the shell: ten million transitions, very long witnesses, and the cost of ten times the input."""

import contextlib
import tempfile

import stormpy

import exactvat as xv
from benchmarks import families, storm
from benchmarks.timing import COMMAND, heading, in_the_shell, row, seconds


def shuffled(size):
    for name, order in (("a", None), ("b", 1)):
        xv.save(families.large_sparse(size, seed=11, order=order), f"{name}.json")


def chain(size):
    built, _ = storm.build("dtmc/nand-5-2.pm", {"N": size, "K": 2}, "target", float, only_label=True)
    stormpy.io.export_to_drn(built, "a.drn")


def corridors(size):
    for name, last in (("a", "1/2"), ("b", "1/3")):
        xv.save(xv.from_document(families.corridor(size, last)), f"{name}.json")


def blended(size):
    xv.save(model := families.large_sparse(size, seed=12), "a.json")
    xv.save(xv.from_document(families.blend(xv.to_document(model), size // 4, seed=12)), "b.json")


CASES = [
    (
        "1 and 10 million transitions, and a shuffled copy",
        shuffled,
        (84_000, 840_000),
        [("info a.json", 0), ("minimize a.json --to quotient", 0), ("equiv a.json b.json", 0)],
    ),
    (
        "nand in DRN, 1 and 10 million transitions",
        chain,
        (30, 54),
        [("info a.drn", 0), ("minimize a.drn --to quotient", 0), ("equiv a.drn a.drn", 0)],
    ),
    (
        "corridors of 10⁴ and 10⁵ states",
        corridors,
        (10**4, 10**5),
        [("equiv a.json b.json --certificate c.json", 1), ("check c.json", 0)],
    ),
    (
        "10⁴ and 10⁵ states, and a blend twin",
        blended,
        (10**4, 10**5),
        [("equiv a.json b.json", 0), ("bisim a.json b.json", 1)],
    ),
]


def run():
    heading("Scale", "Models", "Command", "Smaller", "Larger", "Growth in time", "Growth in memory")
    for title, write, sizes, commands in CASES:
        results = []
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                write(size)
                results.append([in_the_shell(COMMAND, *command.split(), repeats=2) for command, _ in commands])
        for (command, code), small, large in zip(commands, *results, strict=True):
            assert small[2] == large[2] == code
            name = " ".join(word for word in command.split() if "." not in word)
            cells = (f"{seconds(time)}, {peak:,.0f} MB" for time, peak, _ in (small, large))
            row(title, f"`{name}`", *cells, f"{large[0] / small[0]:.1f}×", f"{large[1] / small[1]:.1f}×")
            title = ""
