"""The `exactvat` command before and after its kernels are compiled, against starting Python with numpy."""

import sys
import tempfile
from pathlib import Path

import exactvat as xv
from benchmarks import families
from benchmarks.timing import COMMAND, heading, in_the_shell, ratio, row, seconds

MODELS = Path(__file__).resolve().parents[1] / "models"


def run():
    heading("The shell", "Command", "Time", "Against `import numpy`")
    numpy = in_the_shell(sys.executable, "-c", "import numpy", repeats=15)[0]
    row('`python -c "import numpy"`', seconds(numpy), ratio(1))
    with tempfile.TemporaryDirectory() as folder:

        def report(title, *arguments, **keywords):
            time = in_the_shell(COMMAND, *arguments, **keywords)[0]
            row(title, seconds(time), ratio(time / numpy))

        tiny = MODELS / "golden_mean.json", MODELS / "even.json"
        report("`equiv` on two tiny files, with nothing compiled", "equiv", *tiny, NUMBA_CACHE_DIR=folder)
        report("`equiv` on two tiny files", "equiv", *tiny, repeats=15)
        xv.save(families.large_sparse(10_000, seed=2), big := f"{folder}/big.json")
        report("`equiv` on 120,000 transitions, with nothing compiled", "equiv", big, big, NUMBA_CACHE_DIR=folder)
        report("`equiv` on 120,000 transitions", "equiv", big, big, repeats=5)
