"""The `exactvat` command on tiny and large files, against starting Python with numpy."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import exactvat
from benchmarks import families
from benchmarks.timing import CORPUS, best_time, heading, ratio, row, seconds

MODELS = Path(__file__).resolve().parents[1] / "models"
COMMAND = str(Path(sys.executable).with_name("exactvat"))


def timed(*command, repeats=15, **environment):
    def call():
        return subprocess.run(command, env=os.environ | environment, capture_output=True, check=False).returncode

    time, code = best_time(call, repeats=repeats)
    assert code in (0, 1), command
    return time


def run():
    heading("The shell", "Command", "Time", "Against `import numpy`")
    numpy = timed(sys.executable, "-c", "import numpy")
    row('`python -c "import numpy"`', seconds(numpy), ratio(1))
    with tempfile.TemporaryDirectory() as folder:

        def report(title, *arguments, **keywords):
            time = timed(COMMAND, *arguments, **keywords)
            row(title, seconds(time), ratio(time / numpy))

        tiny = MODELS / "golden_mean.json", MODELS / "even.json"
        report("`equiv` on two tiny files, with nothing compiled", "equiv", *tiny, repeats=1, NUMBA_CACHE_DIR=folder)
        report("`equiv` on two tiny files", "equiv", *tiny)
        big, twin, proof = (f"{folder}/{name}.json" for name in ("big", "twin", "proof"))
        document = families.sparse(10_000, seed=2)
        exactvat.save(exactvat.from_document(document), big)
        exactvat.save(exactvat.from_document(families.blend(document, 2500, seed=2)), twin)
        title = "`equiv` on `sparse(10000)` and its blend"
        report(f"{title}, with nothing compiled", "equiv", big, twin, repeats=1, NUMBA_CACHE_DIR=folder)
        report(title, "equiv", big, twin)
        report("the same with `--certificate`", "equiv", big, twin, "--certificate", proof)
        report("`check` of that certificate", "check", proof)
        report("`bisim` on those files", "bisim", big, twin)
        report("`minimize --to quotient -o` on the blend", "minimize", twin, "--to", "quotient", "-o", proof)
        if (aloha := CORPUS / "paynt_aloha.30.pomdp").exists():
            report("`convert` of aloha.30 (1.7 MB)", "convert", aloha, proof)
