"""Forged proofs about one agent, a monitor or a value."""

import copy
import functools
import hashlib
import json
import shutil
from pathlib import Path

import pytest

import exactvat as xv
from exactvat import zoo
from tests.certificate.support import assert_rejected, checker, plain
from tests.cli.test_cli import as_json
from tests.conftest import ROOT
from tests.theory.agents.test_one_agent import always

PAYING = xv.load(ROOT / "models" / "tiger.pomdp")
TIGERS = zoo.tiger(), zoo.tiger("4/5")
OPENER, LISTENER = always("openL", TIGERS[0]), always("listen", TIGERS[0])
RULES = [{"from": "start", "output": "hearL", "to": "told"}, {"from": "told", "action": "openL", "to": "bad"}]


def careful(history):
    return "listen" if len(history) < 2 else "openL"


HONEST = {
    "blind": lambda: xv.equivalent(*TIGERS, agent=OPENER),
    "short": lambda: xv.equivalent(*TIGERS, agent=careful, horizon=1),
    "same": lambda: xv.equivalent(TIGERS[0], TIGERS[0], agent=careful),
    "witness": lambda: xv.equivalent(*TIGERS, agent=LISTENER),
    "distance": lambda: xv.distance(*TIGERS, 3, agent=careful, at_most=0.5),
    "risk": lambda: xv.safety(TIGERS[0], "tiger", 2, agent=careful),
    "monitored": lambda: xv.safety(TIGERS[0], xv.Monitor(RULES), 3),
    "value": lambda: xv.value(PAYING, 4, at_least=2),
    "own value": lambda: xv.value(PAYING, 3, agent=lambda history: "listen"),
}
LISTENING, OPENING = map(xv.to_document, (LISTENER, OPENER))
FORGERIES = [
    ("blind", "claim", "equivalent", "unknown key"),
    ("blind", "models.2", LISTENING, "not listed"),
    ("blind", "proof.states.0", lambda states: states[:-1], "not listed"),
    ("blind", "proof.states.0", lambda states: [*states, states[0]], "listed twice"),
    ("blind", "sources.0.unexplored", ["L"], "not explored"),
    ("blind", "sources.2.unexplored", ["0"], "not explored"),
    ("short", "proof.horizon", 2, "not listed"),
    ("short", "claim", "agent-equivalent", "unknown key"),
    ("short", "models.2.states.0.1", None, "without a law"),
    ("short", "models.2.states.0.1", [["listen", "1/2"]], "sum to 1"),
    ("short", "models.2.states.0.1", [["listen", "2"], ["openL", "-1"]], "no action with a probability"),
    ("short", "models.2.states", lambda states: [*states, states[1]], "listed twice"),
    ("same", "sources.1.unexplored", ["L"], "listed whole"),
    ("same", "models.1", xv.to_document(TIGERS[1]), "does not behave"),
    ("witness", "models.2", OPENING, "never takes"),
    ("witness", "proof.word.0.1", None, "shown each output"),
    ("witness", "proof.horizon", 1, "-through"),
    ("witness", "sources.1.unexplored", ["R"], "not explored"),
    ("distance", "proof.distance.upper", "1/20", "too low"),
    ("distance", "proof.bound", "1/20", "do not settle"),
    ("distance", "claim", "distance-at-most", "unknown key"),
    ("risk", "proof.horizon", 3, "not listed"),
    ("risk", "proof.avoid", ["tigre"], "no output"),
    ("risk", "proof.avoid", ["hearL"], "too low|does not|not cancel"),
    ("risk", "proof.monitor", [], "one of avoid and monitor"),
    ("monitored", "proof.risk.upper", "1/2", "too low"),
    ("monitored", "proof.monitor.1.action", ["open"], "unknown action"),
    ("monitored", "proof.monitor.1.to", "told", "does not"),
    ("monitored", "proof.monitor.0.unless", "x", "unknown key"),
    ("value", "proof.upper", "12/5", "too low"),
    ("value", "proof.lower", "5/2", "does not attain"),
    ("value", "proof.bound", "5/2", "do not settle"),
    ("value", "proof.beliefs", lambda beliefs: beliefs[1:], "too low"),
    ("value", "proof.beliefs", lambda beliefs: beliefs[::-1], "too low"),
    ("value", "proof.beliefs.0.1.0.1", "-1", "not positive"),
    ("value", "proof.beliefs.0.0", 0, "no step left"),
    ("value", "proof.policy.0.1", lambda branches: branches[1:], "does not go on"),
    ("value", "sources.0.unexplored", [PAYING.states[0]], "not explored"),
    ("own value", "proof.upper", "-4", "too low"),
    ("own value", "proof.lower", "-2", "does not attain"),
    ("own value", "claim", "value", "unknown key"),
]


@functools.cache
def honest(name):
    return plain(HONEST[name]())


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_proof_passes(name):
    assert not checker.verify(honest(name)).doubts


@pytest.mark.parametrize(("name", "place", "new", "problem"), FORGERIES)
def test_a_forgery_is_rejected(name, place, new, problem):
    forged = inner = copy.deepcopy(honest(name))
    *path, last = (int(key) if key.isdigit() else key for key in place.split("."))
    for key in path:
        inner = inner[key]
    inner[last] = new(inner[last]) if callable(new) else new
    assert_rejected(forged, problem)


def test_it_is_about_the_given_agent_worlds_and_monitor():
    for name, given in [
        ("blind", (*TIGERS, LISTENER)),
        ("blind", (*TIGERS, careful)),
        ("distance", (*TIGERS, lambda history: "listen")),
        ("distance", (TIGERS[0], zoo.tiger("3/4"), careful)),
        ("monitored", (TIGERS[0], xv.Monitor([RULES[0], RULES[1] | {"action": "openR"}]))),
        ("monitored", (TIGERS[1], xv.Monitor(RULES))),
    ]:
        with pytest.raises(xv.InvalidCertificateError, match="is not the"):
            xv.check(honest(name), *given)
    with pytest.raises(xv.InvalidCertificateError, match='not "equivalent"'):
        xv.check(honest("blind"), expect="equivalent")


SUITE = """
[[claims]]
check = "equiv"
models = ["a.json", "b.json"]
agent = "opener.json"

[[claims]]
check = "value"
models = "tiger.pomdp"
horizon = 3
at_least = 2.72

[[claims]]
check = "safety"
models = "a.json"
monitor = "monitor.json"
horizon = 2
at_most = 0.5

[[claims]]
check = "equiv"
models = ["a.json", "b.json"]
agent = "py:agent.py:act"
horizon = 1

[[claims]]
check = "distance"
models = ["a.json", "b.json"]
agent = "py:agent.py:act"
horizon = 3
at_most = 0.1
"""


@pytest.fixture
def _files():
    for name, model in {"a": TIGERS[0], "b": TIGERS[1], "opener": OPENER}.items():
        xv.save(model, f"{name}.json")
    shutil.copy(ROOT / "models" / "tiger.pomdp", ".")
    Path("monitor.json").write_text(json.dumps({"format": "exactvat.monitor/1", "rules": RULES}))
    Path("agent.py").write_text(
        "def act(history):\n    return 'listen'\n\ndef broken(history):\n    return history[0]\n\n"
        "class Stubborn:\n    actions = ['(start)', 'tiger', 'gold']\n"
        "    def step(self, seen):\n        return 'openL'\n"
    )


def test_a_bundle_never_takes_one_agent_for_all(_files):
    Path("suite.toml").write_text(SUITE)
    assert xv.audit("suite.toml", "refused").tally == "5 claims: 2 with bad input, 3 as expected"
    assert xv.audit("suite.toml", "bundle", allow_code=True).tally == "5 claims: 5 as expected"
    assert xv.check_bundle(
        "bundle", "a.json", "b.json", "opener.json", "tiger.pomdp", "monitor.json", "py:agent.py:act"
    )
    manifest = json.loads(Path("bundle/manifest.json").read_text())
    for old, new, problem in [
        ('agent = "opener.json"\n', "", "another question"),
        ('agent = "py:agent.py:act"\n', "", "another question"),
        ('agent = "opener.json"', 'agent = "a.json"', "other models"),
        ("horizon = 1", "horizon = 2", "what the manifest says"),
        ("at_least = 2.72", "at_most = 2.72", "another question"),
        ("at_least = 2.72", "at_least = 3", "another bound"),
        ('monitor = "monitor.json"', 'avoid = "tiger"', "another question"),
    ]:
        Path("bundle/suite.toml").write_text(text := SUITE.replace(old, new))
        manifest["files"]["suite.toml"] = hashlib.sha256(text.encode()).hexdigest()
        Path("bundle/manifest.json").write_text(json.dumps(manifest))
        with pytest.raises(xv.InvalidCertificateError, match=problem):
            xv.check_bundle("bundle")


def test_a_claim_about_a_value_needs_a_threshold(_files):
    Path("suite.toml").write_text('claims = [{check = "value", models = "tiger.pomdp", horizon = 2}]')
    assert xv.audit("suite.toml", "bundle").tally == "1 claim: 1 with bad input"


def test_the_shell(_files):
    assert as_json("value tiger.pomdp --horizon 4")["lower"] == "1937/800"
    assert as_json("value tiger.pomdp --horizon 4 --agent py:agent.py:act --at-least -3", 1)["upper"] == "-4"
    assert as_json("equiv a.json b.json --agent py:agent.py:Stubborn --certificate c.json")["verdict"] == "holds"
    assert as_json("check c.json a.json b.json py:agent.py:Stubborn")["claim"] == "agent-equivalent"
    assert as_json("equiv a.json b.json --agent py:agent.py:act", 1)["witness"]["word"] == [["listen", "hearL"]] * 2
    assert as_json("distance a.json b.json --horizon 2 --agent py:agent.py:act")["policy"][0][0][0] == "listen"
    assert as_json("safety a.json --horizon 2 --monitor monitor.json")["witness"][-1][0] == "openL"
    assert as_json("retrodict a.json --history ?:gold --agent opener.json")["actions"] == [{"openL": "1"}]
    assert "raised IndexError" in as_json("value a.json --horizon 2 --agent py:agent.py:broken", 2)["error"]
    assert "either" in as_json("safety a.json --horizon 2", 2)["error"]
    assert "also reads" in as_json("equiv a.json b.json --agent opener.json --certificate opener.json", 2)["error"]


def test_a_world_s_own_output_never_passes_for_a_monitor_s_alarm():
    found = xv.safety(xv.Transducer([(0, "go", "x", 0, 1)], 0), xv.Monitor([{"from": "start", "to": "bad"}]), 1)
    forged = json.loads(json.dumps(found.certificate).replace('"x"', '"(bad)"'))
    forged["proof"]["monitor"] = []
    assert_rejected(forged, "has the output")
