"""Published model files. They are other people's, so they live beside the checkout and may be absent."""

import json
import re
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import pytest
import stormpy
from aalpy.utils import load_automaton_from_file

from benchmarks import families
from exactvat import InputError, check, equivalent, from_document, load, minimal_linear, quotient, to_document
from tests.conftest import ROOT, stand_alone
from tests.sources.samples import round_trip

CORPUS = ROOT.parent / "shared" / "corpus"
if not CORPUS.is_dir():
    pytest.skip("no corpus beside the checkout", allow_module_level=True)

EXPECTED = json.loads((CORPUS / "expected.json").read_text())
FILES = sorted(path.name for path in (CORPUS / "pomdp").iterdir())
TIGERS = [name for name in FILES if "tiger" in name.lower()]


def published(name, **options):
    return load(CORPUS / "pomdp" / name, **options)


@pytest.mark.parametrize("name", FILES)
def test_sizes(name):
    expected, model = EXPECTED[f"pomdp/{name}"], published(name)
    for key, variant in (("with_rewards", model), ("ignore_rewards", model.without_rewards())):
        result = quotient(variant)
        assert (len(variant.states), len(result.block_of)) == (expected["states"], expected["reachable"])
        assert variant.transition_count == expected[key]["transitions"]
        assert len(result.model.states) == expected[key]["quotient"]
        minimal = minimal_linear(variant)
        assert (minimal.rank, minimal.canonical_dimension) == (
            expected[key]["rank"],
            expected[key]["canonical_dimension"],
        )
    assert model.provenance.largest_repair < Fraction(35, 10**7)
    if model.transition_count < 10_000:
        assert round_trip(model, "pomdp")


@pytest.mark.parametrize(
    ("name", "count"),
    {"gym_tiger": 2, "paynt_paint.95": 2, "gym_floatreset.v0": 5, "gym_4x3": 10, "gym_cheese": 11}.items(),
)
def test_published_core_test_counts(name, count):
    minimal = minimal_linear(published(f"{name}.pomdp", ignore_rewards=True))
    assert len(minimal.core_tests) == count
    assert check(minimal.certificate).claim == "minimal"


def distances(document):
    """How many steps from the start each reachable state is."""
    successors, found = {}, dict.fromkeys(document["initial"], 0)
    for state, _, _, target, _ in document["transitions"]:
        successors.setdefault(state, set()).add(target)
    for state in (queue := list(found)):
        queue += (fresh := successors[state] - found.keys())
        found |= dict.fromkeys(fresh, found[state] + 1)
    return found


SMALL = [name for name in FILES if EXPECTED[f"pomdp/{name}"]["with_rewards"]["transitions"] <= 10_000]


@pytest.mark.parametrize("name", [*SMALL, "gym_hallway.pomdp", "sarsop_TagAvoid.pomdp"])
def test_twins(name):
    model = published(name)
    document = to_document(model)
    nudged = families.nudge(document, seed=1)
    before, after = families.kernel(document), families.kernel(nudged)
    ((state, _),) = (key for key in before if before[key] != after[key])
    twins = families.split(document, seed=1), families.blend(document, 1 + len(model.states) // 4, seed=1), nudged
    split, blend, nudge = decisions = [equivalent(model, from_document(twin)) for twin in twins]
    assert split.bisimilar and split and blend
    if (depth := distances(document).get(state)) is None:
        assert nudge
    else:
        assert (len(nudge.witness.word), nudge.witness.shortest) == (depth + 1, True)

    def verify(i):
        decisions[i].certificate.save(f"{i}.json")
        return stand_alone(f"{i}.json", "--expect", "equivalent" if decisions[i] else "not-equivalent").returncode

    # The split twin is the largest, and its proof the simplest.
    assert not any(map(verify, range(name not in SMALL, 3)))


def test_the_two_tag_avoid_files_are_equivalent_after_repairs():
    decision = equivalent(published("gym_tag_avoid.pomdp"), published("sarsop_TagAvoid.pomdp"))
    assert decision
    assert "after repairs of at most" in str(decision).splitlines()[0]
    with pytest.raises(InputError, match="strict=True"):
        published("sarsop_TagAvoid.pomdp", strict=True)


def test_all_six_tigers_are_equivalent_by_position():
    assert len(TIGERS) == 6
    assert all(equivalent(*map(published, pair), match="position") for pair in combinations(TIGERS, 2))


@pytest.mark.parametrize("name", TIGERS)
def test_but_not_once_a_penalty_is_changed(name):
    Path("milder.pomdp").write_text((CORPUS / "pomdp" / name).read_text().replace("-100", "-99"))
    assert not any(equivalent(published(other), load("milder.pomdp"), match="position") for other in TIGERS)
    assert equivalent(published(name, ignore_rewards=True), load("milder.pomdp", ignore_rewards=True))


REFUSED = {
    "aalpy_CYW43455_stochastic.dot": "sum to 2, not 1",
    "aalpy_onfsm_1.dot": "nondeterminism",
    "paynt_dec-tiger.drn": r"line 44: probabilities sum to 15/8",
    "prophesy_hecs_1_1_1_np_param.drn": "continuous time",
    "storm_ctmc_cluster2.drn": "continuous time",
    "storm_imdp_tiny-01.drn": "intervals",
    "storm_ma_jobscheduler.drn": "continuous time",
}
# What the error asks for, one message at a time.
ASKS = {
    "paynt_dec-tiger.drn": [("observe=", {"observe": "state"}), ("number_choices=", {"number_choices": True})],
    "paynt_mdp_frozenlake_4x4.drn": [("observe=", {"observe": "state"})],
    "storm_dtmc_brp-16-2.drn.gz": [("shows nothing", {"observe": "labels"})],
    "storm_mdp_two_dice.drn": [("observe=", {"observe": "labels"})],
    "prophesy_network2K-2_T-2_extended-simple_full.drn": [("reward .* has a parameter", {"ignore_rewards": True})],
    "prism_network2.prism": [("missing constant: give 'K', 'T'", {"set": {"K": 2, "T": 3}})],
    "storm_refuel.prism": [("missing constant: give 'N'", {"set": {"N": 4}})],
    "storm_coin2-2.nm": [("observe=", {"observe": "state"}), ("nondeterminism", {"number_choices": True})],
}


def size_by_peer(path, model, constants):
    if path.suffix == ".dot":
        kind = "mdp" if {p for *_, p in model.transitions} != {1} else "moore" if model.reset else "mealy"
        if b"__start0" not in path.read_bytes() or "JSSE" in path.name:  # AALpy reads neither
            return len(set(re.findall(r"(\w+) ->", path.read_text())) - {"__start0"})
        return len(load_automaton_from_file(path, kind).states)
    value_type = stormpy.RationalFunction if model.parameters else float
    if path.parent.name == "prism":
        program = stormpy.instantiate_constants(stormpy.parse_prism_program(str(path)), constants)[0]
        return stormpy.build_model[value_type](program).nr_states
    try:
        return stormpy.build_model_from_drn[value_type](str(path)).nr_states
    except (stormpy.exceptions.StormError, RuntimeError):  # it refuses rounded rows, and some old layouts
        return int(re.search(r"@nr_states\s+(\d+)", path.read_text())[1])


@pytest.mark.parametrize(
    "path", sorted(p for p in CORPUS.glob("*/*") if p.parent.name != "pomdp"), ids=lambda p: p.name
)
def test_other_formats_load_or_give_their_true_cause(path):
    options = {}
    for message, remedy in ASKS.get(path.name, []):
        with pytest.raises(InputError, match=message):
            load(path, **options)
        options |= remedy
    if path.name in REFUSED:
        with pytest.raises(InputError, match=REFUSED[path.name]):
            load(path, **options)
        return
    model = load(path, **options)
    assert len(model.without_first_observation().states) == size_by_peer(path, model, options.get("set", {}))
    if len(model.states) < 100:
        assert check(equivalent(model, model).certificate, path, path).sources_verified
        assert round_trip(model, "drn")


def test_the_mqtt_brokers():
    aalpy, learnlib, other = (
        load(CORPUS / "dot" / f"{name}__two_client_will_retain.dot")
        for name in ("aalpy_mosquitto", "learnlib_mosquitto", "aalpy_ActiveMQ")
    )
    assert equivalent(aalpy, learnlib)
    assert len(equivalent(other, aalpy).witness.word) == len(equivalent(other, learnlib).witness.word) == 5


def test_one_chain_in_two_formats():
    assert equivalent(
        load(CORPUS / "prism" / "storm_crowds-5-5.pm"), load(CORPUS / "drn" / "storm_dtmc_crowds-5-5.drn")
    )
    assert equivalent(
        load(CORPUS / "dot" / "aalpy_TCP_Linux_Client.dot"), load(CORPUS / "dot" / "wiki_TCP_Linux_Client.dot")
    )
