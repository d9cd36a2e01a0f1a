"""Programs in the commands, in `check` and in suites."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import exactvat as xv
from exactvat import testing
from tests.cli.test_cli import run
from tests.conftest import stand_alone

COIN, BENT = "py:coin.py:Coin", "py:coin.py:Bent"
COUNTER, STICKING = "py:coin.py:Counter", "py:coin.py:Counter,sticks_at=2"
LAKE = """'gym:FrozenLake-v1,desc=["SF","HG"]'"""


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("info {}", 0),
        ("classify {}", 0),
        ("minimize {}", 0),
        ("beliefs {} --depth 2", 0),
        ("draw {} -o model.dot", 0),
        ("convert {} model.pomdp", 0),
        ("valid {}", 0),
        ("anticipation {}", 0),
        ("reversible {}", 1),
        ("bisim {0} {0}", 0),
        ("distance {0} {0} --horizon 3 --at-most 0", 0),
    ],
)
@pytest.mark.parametrize("source", [COIN, LAKE])
def test_commands_take_programs(command, code, source):
    result = run(command.format(source))
    assert (result.exit_code, result.stderr) == (code, "")


@pytest.mark.parametrize("source", [COIN, LAKE])
def test_a_program_is_equivalent_to_the_file_that_was_made_of_it(source):
    assert run(f"convert {source} model.json").exit_code == run(f"equiv model.json {source}").exit_code == 0


def test_assertions_take_programs():
    coin, bent = xv.load(COIN), xv.load(BENT)
    testing.assert_bisimilar(bent, xv.load(f"{COIN},0.51"))
    testing.assert_distance_at_most(coin, bent, 2, "1/100")
    with pytest.raises(AssertionError, match="Where they part ways"):
        testing.assert_equivalent(coin, bent)


CLAIMS = {
    "a witness of whole models": ("equiv", [COIN, BENT], ""),
    "whole models": ("equiv", [BENT, f"{COIN},0.51"], ""),
    "a witness of parts": ("equiv", [COUNTER, STICKING], ""),
    "a horizon": ("equiv", [COUNTER, STICKING], "--horizon 3"),
    "an unknown": ("equiv", [COUNTER, COUNTER], "--limit 300000"),
    "a distance": ("distance", [COUNTER, STICKING], "--horizon 5"),
    "a risk": ("safety", [COUNTER], "--avoid 2 --horizon 4"),
    "a bisimulation": ("bisim", [COIN, BENT], ""),
    "a quotient": ("minimize", [COIN], "--to quotient"),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_check_runs_the_programs_again(name):
    command, sources, options = CLAIMS[name]
    # Named as a module, a program has no hash that must match, so only its behaviour can give a change away.
    Path("counted_coin.py").write_text(text := Path("coin.py").read_text())
    sources = " ".join(sources).replace("coin.py", "counted_coin")
    assert run(f"{command} {sources} {options} --certificate proof.json").exit_code in (0, 1, 3)
    assert stand_alone("proof.json").returncode == run(f"check proof.json {sources}").exit_code == 0
    del sys.modules["counted_coin"]
    Path("counted_coin.py").write_text(text.replace("< self.p", "< self.p / 2").replace("(2)", "(3) // 2"))
    result = run(f"check proof.json {sources}")
    del sys.modules["counted_coin"]
    assert result.exit_code == 1 and "is not the model in the certificate" in result.stdout


def test_check_refuses_a_file_that_has_changed():
    run(f"equiv {COIN} {BENT} --certificate proof.json")
    Path("coin.py").write_text(Path("coin.py").read_text() + "# edited\n")
    assert "its hash differs" in run(f"check proof.json {COIN} {BENT}").stdout


@pytest.fixture
def interpreter():
    """It leaves a file behind if it is ever run."""
    (path := Path("interpreter").absolute()).write_text("#!/bin/sh\ntouch ran\n")
    path.chmod(0o755)
    yield str(path)
    assert not Path("ran").exists()


def test_check_never_runs_an_interpreter_that_a_certificate_names(interpreter):
    run(f"equiv {COIN} {BENT} --certificate proof.json")
    certificate = json.loads(Path("proof.json").read_text())
    certificate["sources"][0]["python"] = interpreter
    Path("proof.json").write_text(json.dumps(certificate))
    assert run(f"check proof.json {COIN} {BENT}").exit_code == 0


@pytest.mark.parametrize("model", ['"py:marks.py:X"', '"gym:marks:X-v0"', '{file = "gym:Taxi-v4", python = "%s"}'])
def test_a_suite_runs_no_code_unless_that_is_allowed(model, interpreter):
    Path("marks.py").write_text("open('ran', 'w').close()\n")
    entry = model.replace("%s", interpreter)
    Path("suite.toml").write_text(f'claims = [{{check = "valid", models = "m"}}]\n[models]\nm = {entry}\n')
    result = run("audit suite.toml -o bundle")
    assert result.exit_code == 2 and "--allow-code" in result.stdout + result.stderr


SUITE = """claims = [
    {check = "equiv", models = ["py:coin.py:Coin", "py:bent:Bent"], expect = "fails"},
    {check = "equiv", models = ["counter", "sticking"], horizon = 3},
    {check = "distance", models = ["counter", "sticking"], horizon = 4, at_most = "1/8"},
    {check = "minimize", models = ["gym:FrozenLake-v1"], to = "quotient", states = 17},
]
[models]
counter = "py:counter.py:Counter"
sticking = "py:sticking.py:Counter,sticks_at=2"
"""


def is_accepted_by_its_checker(bundle):
    command = [sys.executable, "-I", f"{bundle}/checker.py", bundle]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_suite_of_programs_in_another_folder(jobs, monkeypatch):
    Path("suite").mkdir()
    for name in "coin", "bent", "counter", "sticking":
        Path(f"suite/{name}.py").write_text(f"# {name}\n{Path('coin.py').read_text()}")
    Path("coin.py").unlink()
    Path("suite/suite.toml").write_text(SUITE)
    result = run(f"audit suite/suite.toml -o bundle --allow-code --jobs {jobs}")
    assert "4 claims: 4 as expected" in result.stdout and is_accepted_by_its_checker("bundle")
    monkeypatch.chdir("suite")
    sources = "py:coin.py:Coin py:bent:Bent py:counter.py:Counter py:sticking.py:Counter,sticks_at=2 gym:FrozenLake-v1"
    assert run(f"check ../bundle {sources}").exit_code == 0
    del sys.modules["bent"]
    Path("bent.py").write_text(Path("bent.py").read_text().replace("0.51", "0.525"))
    assert run(f"check ../bundle {sources}").exit_code == 1
    del sys.modules["bent"]


@pytest.mark.parametrize(
    "claims",
    [
        f'{{check = "equiv", models = ["{COIN}", "{BENT}"], expect = "fails"}}',
        '{check = "anticipation", models = "lake"}, {check = "equiv", models = ["lake", "lake"]}',
        '{check = "bisim", models = ["lake", "dry"], expect = "fails"}, {check = "equiv", models = ["dry", "dry"]}, '
        '{check = "distance", models = ["lake", "dry"], horizon = 2, at_most = 1}',
    ],
    ids=["two classes", "with and without info", "whole and in part"],
)
def test_a_bundle_may_hold_several_models_of_one_source(claims):
    models = '{lake = "gym:FrozenLake-v1", dry = "gym:FrozenLake-v1,is_slippery=false"}'
    Path("suite.toml").write_text(f"claims = [{claims}]\nmodels = {models}")
    assert run("audit suite.toml -o bundle --allow-code").exit_code == 0
    assert is_accepted_by_its_checker("bundle")
