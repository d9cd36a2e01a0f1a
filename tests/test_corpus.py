"""Published `.pomdp` files. They are other people's, so they live beside the checkout and may be absent."""

import json
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import pytest

from benchmarks import families
from exactvat import InputError, check, equivalent, from_document, load, minimal_linear, quotient, to_document
from tests.conftest import ROOT, stand_alone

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


@pytest.mark.parametrize("name", FILES)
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

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(verify, range(3))) == [0, 0, 0]


def test_the_two_tag_avoid_files_are_equivalent_after_repairs():
    decision = equivalent(published("gym_tag_avoid.pomdp"), published("sarsop_TagAvoid.pomdp"))
    assert decision
    assert "after repairs of at most" in str(decision).splitlines()[0]
    with pytest.raises(InputError, match="--strict"):
        published("sarsop_TagAvoid.pomdp", strict=True)


def test_all_six_tigers_are_equivalent_by_position():
    assert len(TIGERS) == 6
    assert all(equivalent(*map(published, pair), match="position") for pair in combinations(TIGERS, 2))


@pytest.mark.parametrize("name", TIGERS)
def test_but_not_once_a_penalty_is_changed(name):
    Path("milder.pomdp").write_text((CORPUS / "pomdp" / name).read_text().replace("-100", "-99"))
    assert not any(equivalent(published(other), load("milder.pomdp"), match="position") for other in TIGERS)
    assert equivalent(published(name, ignore_rewards=True), load("milder.pomdp", ignore_rewards=True))
