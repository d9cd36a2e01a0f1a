"""What is malformed is refused even where it does no harm, and a number may have any length."""

import json

import pytest

from tests.certificate.support import (
    APART,
    FAIR,
    SIXTH,
    THIRD,
    ZEROS,
    altered,
    checker,
    claiming,
    distance,
    mix,
    paying,
    reasons,
    risk,
    statements,
    through,
)

TEXT = json.dumps(APART | {"options": {"match": "here"}})
NOT_STANDARD = {word: TEXT.replace('"here"', word).encode() for word in ("NaN", "Infinity", "-Infinity")}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_certificate_may_be_saved_again_by_an_editor(encoding):
    assert checker.verify(checker.decode(TEXT.encode(encoding)))


@pytest.mark.parametrize("name", NOT_STANDARD)
def test_only_standard_json_is_read(name):
    assert checker.verify(checker.decode(TEXT.encode()))
    with pytest.raises(checker.UnreadableError):
        checker.decode(NOT_STANDARD[name])


def also_timed(state):
    """A true proof, which also says that this state has the value zero."""
    return through(ZEROS, ZEROS, 0, mixtures=mix(((0, 1), (0, 0)), (state, [])))


def on_grid(right=([1, "1"],), pieces=()):
    """No step is taken, so no piece is used."""
    places = [[[[0, "1"]], list(right), list(pieces)]]
    return distance(FAIR, THIRD, 0, upper="0", method="grid", bits=1, grid=["0", "2"], places=places)


def guessing(*branches):
    return distance(FAIR, THIRD, 1, policy=[["a", list(branches)]])


def from_file(kind):
    return APART | {"sources": [{"file": "x", "sha256": "0", "format": kind}, {}]}


SIGNED = ZEROS | {"transitions": [["s", "a", "0", "s", "+1"]]}
REFUSED = {
    "a weight that only Python's int reads": (
        claiming("equivalent", SIGNED, ZEROS, mixtures=mix((1, 0))),
        "no fraction",
    ),
    "a time before the start": (also_timed((-1, 0)), "of steps"),
    "a state of neither model": (also_timed((0, 2)), "of a state"),
    "a timed state of three parts": (
        through(ZEROS, ZEROS, 0, mixtures=mix(((0, 1), [((0, 0), 1), ((0, 0, 0), 0)]))),
        "malformed state",
    ),
    "a distance's state of neither model": (
        distance(FAIR, THIRD, 0, method="equivalent-through", mixtures=mix(((0, 1), (0, 2)), ((0, 0), (0, 2)))),
        "of a state",
    ),
    "a branch that is an object": (guessing({"0": 0, "left": 0}), "malformed branch"),
    "a branch to nowhere that a later one hides": (guessing(["0", 7], ["0", "left"]), "not a node"),
    "a piece under no action": (on_grid(pieces=[["b", "0", 0, "1", "1"]]), "unknown action"),
    "a piece to no place": (on_grid(pieces=[["a", "0", 1, "1", "1"]]), "not a place"),
    "a piece without masses": (on_grid(pieces=[["a", "0", 0]]), "malformed piece"),
    "a place's entry that is no pair": (on_grid(right=["11"]), "malformed entry"),
    "a format that is a list": (from_file(["-"]), "malformed source"),
}
test_harmless_junk_is_refused = reasons(REFUSED)

NINES = "9" * 5000
CONFIDENCE = f"{NINES}/1{'0' * 5000}"


def earning(reward, lower, upper):
    return claiming("value", paying(reward), horizon=1, lower=lower, upper=upper, policy=[["a", []]], beliefs=[])


def side_by_side(reward):
    """A part in parallel, and the one model that shows the same."""
    shown = [repr({"x": ("0", reward)}), reward]
    whole = ZEROS | {"outputs": [shown], "transitions": [["s", "a", shown, "s", "1"]]}
    composed = [{"parts": {}, "steps": [{"at": 0, "states": [[0]], "passes": []}]}, None]
    system = {"format": checker.SYSTEM, "parallel": {"x": paying(reward)}}
    proof = {"composed": composed, "mixtures": mix((1, 0))}
    return claiming("equivalent", system, whole, by_parts=proof) | {"sources": [{"parts": {}}, {}]}


SAID = {
    "exactly 0": on_grid(pieces=[["a", "0", 0, "1", "1"]]),
    '"format of model 1": "dot-mealy"': from_file("dot-mealy"),
    "with confidence 9999": altered(
        distance(FAIR, THIRD, 1, **SIXTH), episodes={"confidence": CONFIDENCE, "necessary": "2", "bits": 9}
    ),
    "reward of any agent is exactly 9999": earning(NINES, NINES, NINES),
    "is from 0 to 1.00000E+5000": earning(NINES, "0", NINES),
    'meets one of ["0|9999': risk(paying(NINES), [f"0|{NINES}"]),
    'meets one of ["0|0.9999': risk(paying(CONFIDENCE), [f"0|0.{NINES}"]),
    "every word the same probability": side_by_side(NINES),
}
test_a_true_proof_passes_however_long_its_numbers = statements(SAID)


def test_a_suite_s_number_may_be_long():
    checker.EFFORT.left = checker.LIMIT
    assert checker.same_number(CONFIDENCE, f"0.{NINES}") and not checker.same_number(CONFIDENCE, f"0.{NINES}9")
    assert NINES in checker.options_of({}, {"file": "x", "set": {"p": f"0.{NINES}"}})
