"""The kernel: strict reading, valid models, equivalence and bisimulation."""

import json
from pathlib import Path

import pytest

import exactvat as xv
from exactvat import check, to_document, zoo
from tests.certificate.support import (
    ABSORBING,
    APART,
    BUG,
    DELAY,
    ECHO,
    FAIR,
    HALF,
    HIDDEN_COIN,
    HONEST,
    LEAKY,
    NEGATIVE,
    ONE,
    RESETTING,
    SPARE,
    THIRD,
    TWIN_COINS,
    WORLD,
    ZEROS,
    assert_rejected,
    checker,
    claiming,
    differ,
    exit_code,
    fresh,
    machine,
    mix,
    model,
    passes,
    paying,
    reasons,
    refusals,
    risk,
    split,
    statements,
    stored,
    valid,
)
from tests.conftest import stand_alone

FALSE = {
    "a decimal that would be cut short": valid(machine("s a 0 s 1.9")),
    "a row that sums to less than 1": valid(machine("s a 0 s 9/10")),
    "a row that sums to 1 only over both actions": valid(machine("s a 0 s 1/2, s b 0 s 1/2")),
    "an action with no row": valid(ZEROS | {"actions": ["a", "b"]}),
    "a start that sums to 2": valid(machine("s a 0 s 1", {"s": "2"})),
    "a negative probability": valid(machine("s a 0 s 11/10, s a 1 s -1/10")),
    "a state's name twice": split("not-bisimilar", ZEROS | {"states": ["s", "s"]}, ZEROS, order=[1], splitters=[]),
    "a generalised model as a transducer": claiming("valid", NEGATIVE, NEGATIVE, mixtures=ONE),
    "rewards that differ": claiming("equivalent", paying("1/2"), paying("1/3"), mixtures=ONE),
    "rewards that are equal": claiming(
        "not-equivalent", paying("1/2"), paying("2/4"), word=[["a", ["0", "1/2"]]], left="1", right="0"
    ),
    "a reward of zero is none": differ(ZEROS, paying("0/3"), "a0", "10"),
    "a start that does not cancel": claiming("equivalent", FAIR, THIRD, mixtures=[]),
    "a state that behaves otherwise": claiming("equivalent", FAIR, THIRD, mixtures=ONE),
    "states that stand for nothing": claiming("equivalent", FAIR, THIRD, mixtures=mix((0, []), (1, []))),
    "final weights that differ": claiming("equivalent", ZEROS, machine("s a 0 s 1", final={"s": "2"}), mixtures=ONE),
    "a final weight that is missing": claiming("equivalent", ZEROS, machine("s a 0 s 1", final={}), mixtures=ONE),
    "a final weight of -1 for none": claiming(
        "equivalent", machine("s a 0 s 1", final={"s": "-1"}), machine("s a 0 s 1", final={}), mixtures=ONE
    ),
    "a solver for models without parameters": claiming("equivalent", FAIR, THIRD, mixtures=None),
    "a wrong left value": differ(FAIR, FAIR, "a0", ["1/3", "1/2"]),
    "a wrong right value": differ(FAIR, FAIR, "a0", ["1/2", "1/3"]),
    "one value in two forms": differ(FAIR, FAIR, "a0", ["1/2", "2/4"]),
    "blocks that are not stable": claiming("bisimilar", FAIR, THIRD, blocks=[[0, 1]]),
    "equivalent but not bisimilar": claiming("bisimilar", FAIR, HIDDEN_COIN, blocks=[[0, 1, 2]]),
    "no split at all": split("not-bisimilar", FAIR, FAIR, order=[0, 1], splitters=[[0, 2]]),
    "a splitter that cuts a block": split("not-bisimilar", FAIR, FAIR, order=[0, 1], splitters=[[0, 1]]),
    "a state that is counted twice": split("not-bisimilar", FAIR, FAIR, order=[0, 0, 1], splitters=[[0, 3]]),
    "a successor that is left out": split("not-bisimilar", ABSORBING, ZEROS, order=[0, 2], splitters=[[0, 2]]),
    "a splitter that cuts a new block": split(
        "not-bisimilar", SPARE, SPARE, order=[0, 1, 2, 3], splitters=[[0, 4], [0, 2]]
    ),
}  # fmt: skip
test_a_false_claim_is_refused = refusals(FALSE)

REFUSED = {
    "a reset that is not the start": (risk(ABSORBING | {"reset": "t"}, ["0"]), "the reset is not"),
    "a reset that is half the start": (
        risk(RESETTING | {"initial": {"s": "1/2", "t": "1/2"}}, ["0"]),
        "the reset is not",
    ),
    "a reset that shows the action": (risk(ECHO | {"reset": "s"}, ["0"]), "the reset is not"),
    "a reset that remembers the action": (risk(DELAY | {"reset": "s"}, ["0"]), "the reset is not"),
    "an unknown claim": (claiming("nice", ZEROS), 'unknown claim "nice"'),
    "a program that is no object": (valid(ZEROS) | {"sources": [{"program": "x"}, {}]}, "malformed source"),
    "a reset with a step that one action lacks": (
        valid(machine("s a 0 s 1, s b 1 s 1", reset="s")),
        "the reset is not",
    ),
}
test_a_refusal_gives_its_reason = reasons(REFUSED)

SAID = {
    'has probability "1/2" and "1/3"': differ(FAIR, THIRD, "a0", ["1/2", "1/3"]),
    'weights "0", options and repairs: not verified': valid(ZEROS) | {"sources": [{}, {"weights": "0"}]},
    'sha256 "y", options and repairs: not verified': valid(ZEROS)
    | {"sources": [{"file": "x", "sha256": "y", "format": "json"}, {}]},
    '"rename": [], "repaired_rows of model 2": 3': valid(ZEROS)
    | {"options": {"rename": []}, "sources": [{}, {"repaired_rows": 3}]},
    '{"format of model 1": "dot-mealy"}': valid(ZEROS)
    | {"sources": [{"file": "x", "sha256": "y", "format": format} for format in ("dot-mealy", "dot")]},
    "model 1 is stated to tabulate": valid(ZEROS) | {"sources": [{"weights": "0"}, {}]},
    '["a", "1"]] of 99 steps (there is no reset step)': differ(ZEROS, FAIR, "a0 " * 98 + "a1", ["0", f"1/{2**99}"]),
    "1 step (the reset is left out)": APART | {"sources": [{"no_first_observation": True}] * 2},
    "give every word the same weight.": stored("H-negative-probability"),
    'has weight "-1" and "0"': differ(NEGATIVE, ZEROS, "a1", ["-1", "0"]),
    'program {"arguments": [1]}, options': APART | {"sources": [{"program": {"arguments": [1]}}, {}]},
    "the probabilities of the right one": valid(machine("s a 0 s 1, s a 1 s 0")),
}
test_what_is_said_is_what_was_proved = statements(SAID)

SEARCHES = {
    "not bisimilar": lambda: xv.bisimilar(zoo.gridworld(2), zoo.gridworld_early_slip(2)),
    "bisimilar": lambda: xv.bisimilar(model(FAIR), model(TWIN_COINS)),
}
test_an_honest_certificate_passes = passes(SEARCHES)

FILES = {
    "true": (0, json.dumps(valid(ZEROS)), "--expect", "valid"),
    "false": (1, json.dumps(valid(NEGATIVE))),
    "another claim": (1, json.dumps(claiming("not-input-moore", ECHO)), "--expect", "input-moore"),
    "another format": (2, json.dumps(valid(ZEROS) | {"format": "exactvat.certificate/2"})),
    "a key twice": (2, '{"claim": "not-valid", ' + json.dumps(valid(ZEROS))[1:]),
    "conditional": (3, json.dumps(valid(LEAKY, point=HALF))),
    "over the limit": (3, json.dumps(valid(ZEROS)), "--limit", "9"),
}


@pytest.mark.parametrize("name", FILES)
def test_only_a_proof_of_the_expected_claim_exits_with_zero(name):
    code, text, *options = FILES[name]
    Path("proof.json").write_text(text)
    assert exit_code("proof.json", *options) == code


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
            assert_rejected(certificate, "does not (sum to|behave as)")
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
    for document in (certificate := fresh(claim))["models"]:
        document["initial"] = {}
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


def test_only_a_model_that_was_compared_is_said_to_be():
    certificate = valid(ZEROS)
    lines = checker.describe(certificate, checker.verify(certificate), ["compared"]).splitlines()
    assert [line.split()[0] for line in lines[1:]] == ["model", "digest", "compared", "model", "digest"]
