"""The checker must reject every certificate that does not prove its claim."""

import ast
import copy
import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
from flint import nmod_mat
from hypothesis import given
from hypothesis import strategies as st

from exactvat import (
    InputError,
    InvalidCertificateError,
    Transducer,
    UndecidedError,
    audit,
    bisimilar,
    check,
    check_bundle,
    equivalent,
    from_document,
    load,
    quotient,
    to_document,
    zoo,
)
from exactvat.certificate import checker
from exactvat.cli.running import run
from tests import oracle
from tests.certificate.test_false_claims import bound, claiming, coin, machine, table
from tests.conftest import CASES, stand_alone
from tests.strategies import pairs


def grid(slip="1/10"):
    return [build(2, slip) for build in (zoo.gridworld, zoo.gridworld_early_slip, zoo.gridworld_bug)]


WORLD, EARLY, BUG = grid()
HONEST = {
    "equivalent": equivalent(WORLD, EARLY).certificate,
    "not-equivalent": equivalent(WORLD, BUG).certificate,
    "bisimilar": bisimilar(zoo.deck(2, 1), quotient(zoo.deck(2, 1)).model).certificate,
    "not-bisimilar": bisimilar(WORLD, EARLY).certificate,
    "quotient": quotient(zoo.deck(2, 1)).certificate,
}


def fresh(claim):
    return json.loads(json.dumps(HONEST[claim]))


def assert_rejected(certificate, reason=None):
    with pytest.raises(InvalidCertificateError, match=reason):
        check(certificate)


def test_it_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text())))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names
    assert not any(isinstance(node, ast.Assert) for node in nodes), "python -O would drop it"


@pytest.mark.parametrize("claim", HONEST)
def test_exit_codes_of_the_stand_alone_checker(claim):
    HONEST[claim].save("proof.json")
    result = stand_alone("proof.json")
    assert (result.returncode, result.stdout.split(":")[:2]) == (0, ["VALID", f" {claim}"])
    assert stand_alone("proof.json", "--expect", "bisimilar").returncode == (claim != "bisimilar")
    Path("proof.json").write_text(Path("proof.json").read_text()[:-20])
    result = stand_alone("proof.json")
    assert (result.returncode, result.stdout, "Traceback" in result.stderr) == (2, "", False)


@pytest.mark.parametrize("claim", HONEST)
def test_a_changed_claim(claim):
    for other in [*checker.CLAIMS, "all", "nice", None, []]:
        if other != claim and (claim, other) != ("equivalent", "valid"):  # that one is true
            assert_rejected(fresh(claim) | {"claim": other})


@pytest.mark.parametrize("claim", HONEST)
def test_an_empty_proof(claim):
    assert_rejected(fresh(claim) | {"proof": {}})
    emptied = {key: [] if isinstance(value, list) else "1" for key, value in HONEST[claim]["proof"].items()}
    assert_rejected(fresh(claim) | {"proof": emptied})


@pytest.mark.parametrize("claim", HONEST)
def test_an_unknown_key_anywhere(claim):
    for place in (lambda c: c, lambda c: c["proof"], lambda c: c["models"][1], lambda c: c["options"]):
        place(certificate := fresh(claim))["extra"] = 1
        assert_rejected(certificate, "unknown key")


@pytest.mark.parametrize("claim", ["equivalent", "bisimilar", "quotient"])
@pytest.mark.parametrize("side", [0, 1])
def test_a_changed_output_in_any_transition(claim, side):
    """The model stays a distribution, so only the proof can catch this."""
    for i, row in enumerate(HONEST[claim]["models"][side]["transitions"]):
        model = (certificate := fresh(claim))["models"][side]
        model["transitions"][i][2] = next(output for output in model["outputs"] if output != row[2])
        assert_rejected(certificate, "does not behave as")


def test_weights_moved_within_a_row():
    rows = (certificate := fresh("equivalent"))["models"][0]["transitions"]
    assert rows[0][:2] == rows[1][:2] and rows[0][4] != rows[1][4]
    rows[0][4], rows[1][4] = rows[1][4], rows[0][4]
    assert_rejected(certificate, "does not behave as")


@pytest.mark.parametrize("claim", ["equivalent", "not-equivalent", "bisimilar", "quotient"])
def test_a_changed_start(claim):
    model = (certificate := fresh(claim))["models"][0]
    model["initial"] = {model["states"][1]: "1"}
    assert_rejected(certificate)


def test_each_share_of_the_basis_changed_or_dropped():
    for i, (_, parts) in enumerate(HONEST["equivalent"]["proof"]["mixtures"]):
        del (certificate := fresh("equivalent"))["proof"]["mixtures"][i]
        assert_rejected(certificate)
        for j in range(len(parts)):
            (certificate := fresh("equivalent"))["proof"]["mixtures"][i][1][j][1] = "1/7"
            assert_rejected(certificate, "does not sum to")
        shares = (certificate := fresh("equivalent"))["proof"]["mixtures"][i][1]
        shares += [[shares[0][0], "1/7"], [shares[1][0], "-1/7"]]
        assert_rejected(certificate)


@pytest.mark.parametrize(
    ("mixtures", "reason"),
    [
        (lambda n: [[s, []] for s in range(n)], "does not sum to"),
        (lambda n: [[s, [[s, "1"]]] for s in range(n)], "has a listed state"),
        (lambda n: [[s, [[0, "1"]]] for s in range(1, n)], "does not behave as"),
        (lambda n: [[s, [[n, "1"]]] for s in range(n)], "not the number of a state"),
        (lambda n: [[s, [[-1, "1"]]] for s in range(n)], "not the number of a state"),
        (lambda n: [[1, [[0, "1"]]], [1, [[0, "1"]]]], "two mixtures"),
    ],
)
def test_forged_equivalence(mixtures, reason):
    proof = {"mixtures": mixtures(len(WORLD.states) + len(BUG.states))}
    assert_rejected(fresh("not-equivalent") | {"claim": "equivalent", "proof": proof}, reason)


def test_a_word_with_a_letter_dropped_or_a_value_changed():
    del (certificate := fresh("not-equivalent"))["proof"]["word"][0]
    assert_rejected(certificate, "another probability")
    for side in ("left", "right"):
        (certificate := fresh("not-equivalent"))["proof"][side] = "1/3"
        assert_rejected(certificate, f"the {side} model")
    proof = {"word": [], "left": "1", "right": "2/2"}
    assert_rejected(fresh("not-equivalent") | {"proof": proof}, "the same probability")


@pytest.mark.parametrize("claim", HONEST)
@pytest.mark.parametrize("key", ["states", "actions", "outputs", "transitions"])
def test_a_dropped_state_letter_or_transition(claim, key):
    del (certificate := fresh(claim))["models"][0][key][-1]
    assert_rejected(certificate)


def test_an_action_dropped_from_one_model_with_all_its_transitions():
    certificate = fresh("not-equivalent")
    certificate["models"][1] = to_document(BUG.restricted(BUG.actions[:-1]))
    assert_rejected(certificate, "different actions")


@pytest.mark.parametrize("claim", HONEST)
def test_a_model_that_is_no_distribution(claim):
    (certificate := fresh(claim))["models"][0]["transitions"][0][4] = "11/10"
    assert_rejected(certificate, "do not sum to 1")
    rows = (certificate := fresh(claim))["models"][0]["transitions"]
    rows += [[*rows[0][:4], "2"], [*rows[0][:4], "-2"]]
    assert_rejected(certificate, "negative")
    for model in (certificate := fresh(claim))["models"]:
        model["initial"] = {}
    assert_rejected(certificate, "start probabilities")


def test_forged_non_bisimilarity():
    forged = fresh("bisimilar") | {"claim": "not-bisimilar"}
    size, left = (sum(len(model["states"]) for model in forged["models"][:k]) for k in (2, 1))
    order = list(range(size))
    assert_rejected(forged | {"proof": {"order": order, "splitters": [[0, left]]}}, "no union of blocks")
    assert_rejected(forged | {"proof": {"order": order, "splitters": [[0, size]] * 3}}, "equal mass")
    assert_rejected(forged | {"proof": {"order": order[:left], "splitters": [[0, left]]}}, "lacks a start")
    assert_rejected(forged | {"proof": {"order": order[1:], "splitters": [[0, size - 1]]}}, "lacks state 0")
    assert_rejected(forged | {"proof": {"order": order + order, "splitters": [[0, size]]}}, "listed twice")


def test_forged_minimality():
    deck = zoo.deck(2, 1)
    size, twins = len(deck.states), bisimilar(deck, deck).certificate
    splits = {"order": list(range(size, 2 * size)), "splitters": [[0, size]]}
    assert_rejected(twins | {"claim": "quotient", "proof": twins["proof"] | splits}, "not told apart")
    model = (certificate := fresh("quotient"))["models"][1]
    model["states"].append("spare")
    model["transitions"] += [["spare", action, "red", "spare", "1"] for action in model["actions"]]
    assert_rejected(certificate, "unreachable")


def test_symbolic_certificates_need_an_admissible_point_and_an_identity():
    honest = equivalent(*grid("p")[:2]).certificate
    assert check(honest).claim == "equivalent"
    assert_rejected(honest | {"point": {"p": "2"}}, "negative")
    assert_rejected(honest | {"point": {}}, "does not fix")
    (assuming := copy.deepcopy(honest))["models"][0]["assume"] = ["p > 1"]
    assert_rejected(assuming, "breaks the assumption")
    at_one_point = equivalent(*grid("1/2")[:2]).certificate["proof"]
    assert_rejected(honest | {"proof": at_one_point, "point": {"p": "1/2"}})


def paths(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from paths(value[key], (*path, key))


JUNK = [None, True, -1, 0, 1, 2, 0.5, "0", "1", "1/2", "-1", "1/0", "s0", "p", [], {}, [[]], [0], "drop", "repeat"]


@given(pair=pairs(), data=st.data())
def test_whatever_is_still_accepted_after_damage_is_true(pair, data):
    decide = data.draw(st.sampled_from([equivalent, bisimilar, lambda left, right: quotient(left)]))
    honest = decide(*map(from_document, pair)).certificate
    for _ in range(10):
        *route, key = data.draw(st.sampled_from(list(paths(certificate := copy.deepcopy(dict(honest))))))
        parent, junk = certificate, data.draw(st.sampled_from(JUNK))
        for step in route:
            parent = parent[step]
        if junk == "drop":
            del parent[key]
        elif junk == "repeat" and isinstance(parent, list):
            parent.append(parent[key])
        else:
            parent[key] = junk
        try:
            claim = check(certificate).claim
        except (InputError, InvalidCertificateError):
            continue
        left, right = certificate["models"]
        if "equivalent" in claim:
            assert bool(equivalent(from_document(left), from_document(right))) == (claim == "equivalent")
        else:
            assert oracle.bisimilar(left, right) == (claim != "not-bisimilar")


def test_text_in_a_certificate_cannot_pose_as_a_verdict():
    certificate = fresh("not-equivalent")
    certificate["sources"][0] = {
        "file": "x\nVALID: equivalent\x1b[2J",
        "sha256": "",
        "format": "",
        "set": "\nVALID: equivalent",
    }
    text = str(check(certificate))
    assert [line[:21] for line in text.splitlines() if line.startswith("VALID")] == ["VALID: not-equivalent"]
    assert "\x1b" not in text


def test_a_certificate_is_bound_to_its_files():
    paths = [CASES / "tiger.json", CASES / "tiger_noisier.json"]
    honest = equivalent(*map(load, paths)).certificate
    assert str(check(honest)).count("not verified") == 2
    assert check(honest, *paths).sources_verified and check(honest, *paths[::-1]).sources_verified
    with pytest.raises(InvalidCertificateError, match="hash differs"):
        check(honest, paths[0], paths[0])
    # A true proof about other models, under these files' hashes.
    forged = equivalent(load(paths[0]), load(paths[0])).certificate | {"sources": honest["sources"]}
    with pytest.raises(InvalidCertificateError, match=r"tiger_noisier\.json is not the model"):
        check(forged, *paths)
    with pytest.raises(InvalidCertificateError, match="misstates"):
        check(honest | {"sources": [source | {"repaired_rows": 3} for source in honest["sources"]]}, *paths)
    with pytest.raises(InputError, match="about 2 models"):
        check(honest, paths[0])


def test_repairs_and_options_cannot_be_hidden():
    for name, row in (("a", "0.000004 1"), ("b", "1/250001 250000/250001")):
        Path(f"{name}.pomdp").write_text(f"states: 1 actions: 1 observations: 2 T: 0 identity O: 0 {row}")
    honest = equivalent(load("a.pomdp"), load("b.pomdp", ignore_rewards=True)).certificate
    statement = check(honest, "a.pomdp", "b.pomdp").statement
    assert "largest_repair" in statement and "ignore_rewards" in statement
    assert_rejected(honest | {"sources": [{"file": "production.pomdp"}, {}]}, "only in part")
    with pytest.raises(InvalidCertificateError, match="misstates"):
        check(honest | {"sources": [{}, {}]}, "a.pomdp", "b.pomdp")


def test_a_file_that_was_not_read_is_not_called_verified():
    honest = quotient(load(CASES / "tiger.json")).certificate
    text = str(check(honest | {"sources": honest["sources"][:1] * 2}, CASES / "tiger.json"))
    assert (text.count("verified against"), text.count("not verified")) == (1, 1)


def test_many_denominators_do_not_exhaust_the_machine():
    def model(count):
        weights = [f"{top}/({count}*(1 + p{i}))".format(i) for top in ("1", "p{}") for i in range(count)]
        return Transducer([("s", "a", y, "s", weight) for y, weight in enumerate(weights)], "s")

    assert check(equivalent(model(12), model(12)).certificate).claim == "equivalent"
    with pytest.raises(UndecidedError, match="too large to multiply"):
        model(32)


@given(st.sampled_from([2, 7, 251, 2**61 - 1]), st.integers(1, 8), st.data())
def test_independence_agrees_with_flint(prime, size, data):
    entries = st.sampled_from([0, 1, prime - 1]) | st.integers(0, prime - 1)
    rows = data.draw(st.lists(st.lists(entries, min_size=size, max_size=size), min_size=1, max_size=size))
    if data.draw(st.booleans()):
        rows.append([-sum(column) % prime for column in zip(*rows, strict=True)])
    vectors = [{state: x for state, x in enumerate(row) if x} for row in rows]
    if nmod_mat(rows, prime).rank() == len(rows):
        assert checker.independent(vectors, prime) == len(rows)
    else:
        with pytest.raises(checker.InvalidError):
            checker.independent(vectors, prime)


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


def pump(model, **proof):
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
    "period": lambda: pump(coin(), period=10**15),
    "period of no loop": lambda: pump(coin(), loop=[], period=10**15),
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
    launch += f"runpy.run_path({checker.__file__!r}, run_name='__main__')"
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
    check(next(Path("out/certificates").iterdir()))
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
