import json
from fractions import Fraction

import pytest

import exactvat as xv
from benchmarks import families
from exactvat import UndecidedError, Verdict, bisimilar, check, equivalent, from_document, load, quotient, zoo
from exactvat.exact.linear import zeroness
from exactvat.exact.work import OutOfWorkError
from proofs.printed import printed_definition_5
from tests.conftest import CASES, EXPECTED, ROOT


def case(name):
    return load(CASES / f"{name}.json")


@pytest.mark.parametrize(("name", "expected"), EXPECTED["models"].items(), ids=list(EXPECTED["models"]))
def test_quotient_sizes(name, expected):
    result = quotient(case(name))
    assert len(result.original.states) == expected["states"]
    assert len(result.block_of) == expected["reachable_states"]
    assert len(result.model.states) == expected["quotient_size"]
    assert check(result.certificate, CASES / f"{name}.json").claim == "quotient"


@pytest.mark.parametrize(("name", "expected"), EXPECTED["models"].items(), ids=list(EXPECTED["models"]))
def test_the_rest_of_the_paper(name, expected):
    model = case(name)
    classes, minimal, dimension = xv.classify(model), xv.minimal_linear(model), xv.canonical_dimension(model)
    epsilon, beliefs = xv.epsilon_transducer(model), xv.belief_transducer(model)
    decisions = {
        "reversible": xv.reversible(model),
        "reversible_time_invariant": xv.reversible(model, one_kernel=True),
        "input_moore_interface": xv.anticipation_free(model, input_moore=True),
        "reversed_interface_anticipation_free": xv.anticipation_free(model, reversed=True),
        "predictive": classes.predictive,
        "fully_observable_lemma3": classes.fully_observable,
        "last_output_is_state": classes.last_output_is_state,
    }
    found = {key: bool(decision) for key, decision in decisions.items()} | {
        "printed_def5_size": len(set(printed_definition_5(model).values())),
        "canonical_dimension": dimension.dimension,
        "hankel_rank": minimal.rank,
        "epsilon_states": epsilon.states,
        "belief_states": beliefs.states,
        "first_irreversible_step": decisions["reversible"].first_failure,
    }
    if epsilon.witness:
        found["pumping_witness"] = {key: list(map(list, getattr(epsilon.witness, key))) for key in ("history", "loop")}
    assert found == {key: expected[key] for key in found}
    for result in (*decisions.values(), classes, minimal, dimension, epsilon, beliefs):
        assert check(json.loads(json.dumps(result.certificate)), model).sources_verified
        assert str(result)


@pytest.mark.parametrize("pair", EXPECTED["pairs"], ids=lambda pair: f"{pair['left']}-{pair['right']}")
def test_pairs(pair):
    decision = equivalent(case(pair["left"]), case(pair["right"]))
    assert bool(decision) == pair["equivalent"]
    assert check(decision.certificate).claim == ("equivalent" if decision else "not-equivalent")
    if not decision:
        witness = decision.witness
        assert [list(step) for step in witness.word] == pair["word"]
        assert (witness.left, witness.right) == (
            Fraction(pair["left_probability"]),
            Fraction(pair["right_probability"]),
        )


@pytest.mark.parametrize("name", [name for name in zoo.MODELS if (CASES / f"{name}.json").exists()])
def test_the_zoo_has_the_classic_models(name):
    assert bisimilar(zoo.MODELS[name](), case(name))


def test_the_zoo_has_the_decks():
    assert bisimilar(zoo.deck(), case("deck_2_2"))
    assert bisimilar(zoo.deck(3, 3), case("deck_3_3_colours"))
    assert bisimilar(zoo.deck(rotate_back=True), case("deck_2_2_rotate_back"), match="position")


def test_the_model_files_are_the_zoo():
    files = {path.stem: load(path) for path in (ROOT / "models").glob("*.json")}
    assert files == {name: build() for name, build in zoo.MODELS.items()}


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("size", [2, 5, 9])
def test_gridworld_rewrites(size, hidden):
    world, early, bug = (
        build(size, hidden=hidden) for build in (zoo.gridworld, zoo.gridworld_early_slip, zoo.gridworld_bug)
    )
    same = equivalent(world, early)
    assert (bool(same), same.bisimilar, check(same.certificate).claim) == (True, False, "equivalent")
    lengths = {len(equivalent(model, bug).witness.word) for model in (world, early)}
    assert len(lengths) == 1
    assert hidden or lengths == {2 * (size // 2)}


def test_a_long_witness():
    decision = equivalent(*(from_document(families.corridor(3000, last)) for last in ("1/2", "1/3")))
    assert (len(decision.witness.word), decision.witness.shortest) == (3000, True)
    assert "1-3000  go      dark" in str(decision)
    assert check(decision.certificate).claim == "not-equivalent"


def test_probabilities_longer_than_python_will_print():
    tiny = "1/1" + "0" * 5000
    decision = equivalent(*(from_document(families.corridor(2) | {"transitions": rows}) for rows in (
        [["s0", "go", "dark", "s1", "1"], ["s1", "go", "light", "s0", tiny], ["s1", "go", "dark", "s0", f"1 - {tiny}"]],
        [["s0", "go", "dark", "s1", "1"], ["s1", "go", "dark", "s0", "1"]],
    )))  # fmt: skip
    assert "= 1e-5000" in str(decision)
    assert check(json.loads(json.dumps(decision.certificate))).claim == "not-equivalent"


def test_a_limit_gives_unknown_which_is_neither_true_nor_false():
    decision = equivalent(zoo.gridworld(), zoo.gridworld_early_slip(), limit=100)
    assert decision.verdict is Verdict.UNKNOWN
    with pytest.raises(UndecidedError, match="limit="):
        bool(decision)
    with pytest.raises(UndecidedError):
        _ = decision.certificate


@pytest.mark.parametrize("other", [zoo.gridworld_early_slip, zoo.gridworld_bug])
def test_no_limit_gives_a_wrong_verdict(other):
    left, right = zoo.gridworld(3, hidden=True), other(3, hidden=True)
    verdicts = {equivalent(left, right, limit=int(1.5**k)).verdict for k in range(35)}
    assert verdicts == {Verdict.UNKNOWN, equivalent(left, right).verdict}


def test_a_witness_is_not_called_shortest_without_proof(monkeypatch):
    def give_up(*arguments):
        raise OutOfWorkError

    monkeypatch.setattr(zeroness, "vanishes_by_twins", give_up)
    monkeypatch.setattr(zeroness, "vanishes_by_primes", give_up)
    decision = equivalent(zoo.gridworld(), zoo.gridworld_bug())
    assert (decision.verdict, decision.witness.shortest) == (Verdict.FAILS, False)
    assert "may find a shorter one" in str(decision)
