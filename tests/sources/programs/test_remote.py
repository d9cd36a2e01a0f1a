"""Two versions of one package, each in a process of its own."""

import os
import pickle
import signal
import subprocess
import sys
import venv
from fractions import Fraction
from pathlib import Path

import pytest

import exactvat as xv
from tests.cli.test_cli import as_json, run
from tests.conftest import ROOT
from tests.sources.programs.test_witnesses import passes

COINS = "py:mint:Coin py:mint:Coin"


@pytest.fixture(autouse=True)
def _versions(_coin_file):
    for folder, p in ("old", "0.5"), ("new", "0.25"):
        Path(folder, "mint").mkdir(parents=True)
        text = Path("coin.py").read_text().replace("p=0.5", f"p={p}")
        Path(folder, "mint", "__init__.py").write_text(f"print('chatter')\n__version__ = '{p}'\n{text}")


def test_two_versions_of_a_package():
    data = as_json(f"equiv {COINS} --python old --python new --certificate proof.json --replay test_mint.py", 1)
    assert abs(Fraction(data["witness"]["left"]) - Fraction(data["witness"]["right"])) == Fraction(1, 4)
    assert '"mint": "0.25"' in run("check proof.json").stdout and "mint" not in sys.modules
    assert passes(Path("test_mint.py").read_text())
    assert run(f"check proof.json {COINS} --python old --python new").exit_code == 0
    assert run(f"check proof.json {COINS} --python old --python old").exit_code == 1


def test_a_model_of_another_process_can_be_pickled():
    counter = pickle.loads(pickle.dumps(xv.load("py:mint:Counter", python="old")))
    assert xv.equivalent(counter, xv.load("py:coin.py:Counter", python="-"), horizon=4)


@pytest.mark.parametrize(
    ("source", "python", "message"),
    [
        ("py:mint:Coin", "absent", "cannot run absent"),
        ("py:mint:Coin", "false", "ended with the code"),
        ("py:mint:Con", "old", "did you mean 'Coin'"),
        ("gym:FrozenLake-v1", "old", "imports nothing from .*old"),
        ("gym:FrozenLake-v1", "empty", "gymnasium is not installed for .*empty"),
    ],
)
def test_a_place_that_cannot_run_the_program(source, python, message):
    venv.create("empty", symlinks=True)
    with pytest.raises(xv.InputError, match=message):
        xv.load(source, python=python)


ENDLESS = """import sys
class Endless:
    actions = ["go"]
    def step(self, action):
        while True:
            pass
print("imported", file=sys.stderr, flush=True)
"""


@pytest.mark.parametrize("options", [[], ["--python", sys.executable]], ids=["here", "in another process"])
def test_ctrl_c_leaves_no_process_behind(options):
    Path("endless.py").write_text(ENDLESS)
    command = [sys.executable, "-m", "exactvat", "info", "py:endless.py:Endless", *options]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True, env=environment) as job:
        assert job.stderr.readline() == "imported\n"
        with pytest.raises(subprocess.TimeoutExpired):
            job.wait(0.3)
        os.killpg(job.pid, signal.SIGINT)
        assert (job.wait(60), job.stderr.read()) == (130, "error: interrupted\n")
    with pytest.raises(ProcessLookupError):
        os.killpg(job.pid, 0)
