"""A short file cannot make the checker work or grow without end."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from exactvat import (
    InputError,
    UndecidedError,
    audit,
    check,
    check_bundle,
)
from exactvat.cli.running import run
from tests.certificate.support import HONEST, bound, checker, claiming, coin, machine, table
from tests.conftest import CASES, checker_file


def same(model, **more):
    return claiming("equivalent", model, model, mixtures=[[1, [[0, "1"]]]], **more)


def weighing(weight, **point):
    return same(machine("s a 0 s 1", parameters=list(point), assume=[f"{weight} >= 0"]), point=point)


def ring(size, **more):
    return machine(", ".join(f"{i} a 0 {(i + 1) % size} 1" for i in range(size)), **more)


def spread(size):
    return ring(size, initial={str(i): f"1/{size}" for i in range(size)})


def fan(size):
    return machine(", ".join(f"s a {y} s 1/{size}" for y in range(size)))


def star(size):
    return machine(", ".join(f"0 a 0 {i} 1/{size}, {i + 1} a 0 0 1" for i in range(size)))


def pumping(model, **proof):
    return claiming("infinite-beliefs", model, history=[], prime=101, state=0, **{"loop": [["a", "0"]], **proof})


def apart(left, right, horizon, **proof):
    return claiming("distance", left, right, horizon=horizon, distance=bound(**proof))


def dice(*weights):
    return machine(", ".join(f"s a {y} s {x}/{sum(weights)}" for y, x in enumerate(weights)))


def quotients(count):
    names = [f"p{i}" for i in range(count)]
    rows = ", ".join(f"s a {name} s (1)/(1 + {name})" for name in names)
    return same(machine(rows, parameters=names), point=dict.fromkeys(names, str(count - 1)))


def grid_distance(piece, horizon):
    places = [[[[0, "1"]], [[1, "1"]], [["a", "0", 0, piece, piece]]]]
    return apart(coin(), coin("1/3"), horizon, method="grid", bits=1, grid=["0", "1", "2"], places=places)


LONG = "7" * 4000
HOPELESS = {
    "period": lambda: pumping(coin(), period=10**15),
    "period of no loop": lambda: pumping(coin(), loop=[], period=10**15),
    "horizon": lambda: claiming("reversible-through", coin(), method="timed-ratios", horizon=10**15, ratios=[]),
    "digits": lambda: weighing("7" * 5_000_000, p="1"),
    "power of the point": lambda: weighing("p**9999", p=LONG),
    "table": lambda: claiming("anticipation-free", table({"a" * 50_000 + " " + "0" * 50_000: "1"}), mixtures=[]),
    "denominator": lambda: apart(coin(f"1/{2**255}"), coin(), 100_000, method="recurrence"),
    "words": lambda: claiming(
        "nonnegative-bounds", coin(), coin(), mixtures=[[1, [[0, "1"]]]], lower=1, method="fooling-set",
        histories=[[]] * 9000, tests=[[]] * 9000,
    ),
    "factorisation": lambda: claiming(
        "nonnegative-bounds", coin(), coin(), mixtures=[[1, [[0, "1"]]]], lower=250, method="factorisation",
        histories=[[]] * 250, tests=[[]] * 250,
    ),
    "many claims": lambda: claiming(
        "all", fan(20_000), claims=[{"claim": "unifilar", "point": {}, "proof": {}}] * 9000
    ),
    "pairs of starts": lambda: claiming("reversible", spread(12_000), method="square", mixtures=[]),
    "pairs of steps": lambda: claiming(
        "post-selected-anticipation-free", star(12_000), end=None, mixtures=[[[0, 0, 0], []]],
    ),
}  # fmt: skip
COSTLY = {
    "exponents": lambda: weighing("*".join(["p**9999"] * 20_000), p="1"),
    "denominators": lambda: quotients(40),
    "sum of fractions": lambda: same(machine(", ".join(f"s a 0 s 1/{10**40 + i}" for i in range(9000)))),
    "long word": lambda: claiming("not-valid", coin(f"1/{LONG}"), runs=[[["a", "0"]] * 9000]),
    "recurrence": lambda: apart(dice(2, 3, 5, 7), dice(8, 5, 3, 1), 60, method="recurrence"),
    "states over time": lambda: claiming(
        "reversible-through", spread(1000), method="timed-ratios", horizon=40_000, ratios=[]
    ),
    "policy": lambda: apart(coin(f"1/{LONG}"), coin(), 100_000, policy=[["a", [["0", 0], ["1", "left"]]]]),
    "grid": lambda: grid_distance(LONG, 20_000),
    "mixtures": lambda: claiming(
        "equivalent", fan(9000), spread(9000), mixtures=[[0, [[s, "1/9000"] for s in range(1, 9001)]]]
    ),
    "splitters": lambda: claiming("not-predictive", ring(9000), order=list(range(9000)), splitters=[[0, 9000]] * 9000),
    "query": lambda: claiming(
        "equivalent", ring(3000, parameters=["p"]), coin("p"), mixtures=None, point={"p": "1/2"}
    ),
}  # fmt: skip


def capped(*words):
    """The stand-alone checker, in 400 MB. The cap on time only ends a run that has failed already."""
    resource = pytest.importorskip("resource")
    caps = [(resource.RLIMIT_AS, (400 * 2**20,) * 2), (resource.RLIMIT_CPU, (120, 120))]
    launch = f"import resource, runpy; [resource.setrlimit(*cap) for cap in {caps}]; "
    launch += f"runpy.run_path({checker_file()!r}, run_name='__main__')"
    return subprocess.run([sys.executable, "-I", "-S", "-c", launch, *words], capture_output=True, text=True)


def assert_stopped(result):
    assert (result.returncode, result.stderr) == (3, "") and "raise it with --limit" in result.stdout


@pytest.mark.parametrize("name", HOPELESS)
def test_hopeless_work_is_refused_before_it_begins(name):
    Path("proof.json").write_text(json.dumps(HOPELESS[name]()))
    assert_stopped(capped("proof.json"))


@pytest.mark.parametrize("name", COSTLY)
def test_work_that_grows_reaches_the_limit(name):
    Path("proof.json").write_text(json.dumps(COSTLY[name]()))
    assert_stopped(capped("proof.json", "--limit", "50_000_000", "--smtlib", "query.smt2"))
    assert not Path("query.smt2").exists()


@pytest.mark.parametrize("depth", [900, 990, 100_000])
@pytest.mark.parametrize("old", ['"exactvat.certificate/1"', '"1/2"', '"equivalent"'])
def test_deep_nesting(old, depth):
    Path("proof.json").write_text(json.dumps(same(coin())).replace(old, "[" * depth + "]" * depth, 1))
    result = capped("proof.json")
    assert result.returncode in (1, 2) and "Traceback" not in result.stderr


def test_a_huge_lower_bound_is_invalid():
    proof = {"mixtures": [[1, [[0, "1"]]]], "lower": 10**9, "method": "fooling-set", "histories": [], "tests": []}
    Path("proof.json").write_text(json.dumps(claiming("nonnegative-bounds", coin(), coin(), **proof)))
    assert capped("proof.json").stdout.startswith("INVALID")


def test_the_limit_is_an_option(capsys):
    HONEST["equivalent"].save("proof.json")
    with pytest.raises(UndecidedError, match="nothing is verified"):
        check("proof.json", limit=1000)
    with pytest.raises(InputError, match="limit"):
        check("proof.json", limit=-1)
    assert run(["check", "proof.json", "--limit", "1000", "--json"]) == 3
    assert json.loads(capsys.readouterr().out)["verdict"] == "unknown"
    assert run(["check", "proof.json", "--limit", "10_000_000"]) == run(["check", "proof.json"]) == 0


def test_a_bundle_has_one_limit_for_all_its_files():
    claim = f'[[claims]]\ncheck = "valid"\nmodels = {json.dumps(str(CASES / "tiger.json"))}\n'
    Path("suite.toml").write_text(claim * 8)
    audit("suite.toml", "out")
    checker.verify(json.loads(next(Path("out/certificates").iterdir()).read_bytes()))
    enough_for_four = 4 * (checker.LIMIT - checker.EFFORT.left)
    with pytest.raises(UndecidedError, match="nothing is verified"):
        check_bundle("out", limit=enough_for_four)
    assert run(["check", "out", "--limit", str(enough_for_four)]) == 3
    assert_stopped(capped("out", "--limit", str(enough_for_four)))
    assert check_bundle("out", limit=4 * enough_for_four)

    Path("out/suite.toml").write_bytes(dotted := b"a." * 50_000 + b"a = 1")
    manifest = json.loads(Path("out/manifest.json").read_text())
    manifest["files"]["suite.toml"] = hashlib.sha256(dotted).hexdigest()
    Path("out/manifest.json").write_text(json.dumps(manifest))
    assert_stopped(capped("out"))
