import itertools
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactvat import InputError, Rewarded, equivalent, load, save
from tests.conftest import ROOT

TIGER = (ROOT / "models" / "tiger.pomdp").read_text()
HEADER = "states: a b c\nactions: go\nobservations: x y\n"
PLAIN = "T: go identity\nO: go uniform\n"


def read(text, **options):
    Path("m.pomdp").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load("m.pomdp", **options)


def test_rewards_are_part_of_the_output():
    tiger = read(TIGER)
    word = [("listen", Rewarded("hear-left", -1)), ("open-right", Rewarded("hear-left", 10))]
    assert tiger.probability(word) == Fraction(17, 80)
    assert read(TIGER, ignore_rewards=True).outputs == ("hear-left", "hear-right")
    with pytest.raises(InputError, match="comes with a reward"):
        tiger.probability([("listen", "hear-left")])
    save(tiger, "tiger.json")
    assert (load("tiger.json"), load("tiger.json").discount) == (tiger, Fraction(19, 20))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: text.replace(" : ", ":").replace(": ", ":"),
        lambda text: text.replace("0.85", "+8.5e-1").replace("0.15", ".15").replace(" 10", " 10."),
        lambda text: text.replace("0.85", "17/20"),
        lambda text: text.replace("states:", "States :").replace("uniform", "Uniform"),
        lambda text: (
            text.replace("reward\n", "cost\n").replace(" 10", " -10").replace("-100", "100").replace("* -1\n", "* 1\n")
        ),
        lambda text: text.rstrip(),
        lambda text: "# café\n".encode("latin-1") + text.encode(),
    ],
)
def test_files_as_people_save_them(change):
    assert change(TIGER) != TIGER
    assert read(change(TIGER)) == read(TIGER)


@pytest.mark.parametrize(
    ("start", "masses"),
    [
        ("", "1/3 1/3 1/3"),
        ("start: uniform", "1/3 1/3 1/3"),
        ("start: b", "0 1 0"),
        ("start: 2", "0 0 1"),
        ("start: 0 1 0", "0 1 0"),
        ("start:\n0.5 0.25\n0.25", "1/2 1/4 1/4"),
        ("start: a c", "1/2 0 1/2"),
        ("start include: a 2", "1/2 0 1/2"),
        ("start exclude: a", "0 1/2 1/2"),
    ],
)
def test_starts(start, masses):
    expected = {state: Fraction(p) for state, p in zip("abc", masses.split(), strict=True) if p != "0"}
    assert read(f"{HEADER}{start}\n{PLAIN}").initial == read(f"{start}\n{HEADER}{PLAIN}").initial == expected
    reset = read(f"{HEADER}{start}\n{PLAIN}T: go : b reset\n", ignore_rewards=True)
    assert {t: 2 * p for s, _, y, t, p in reset.transitions if (s, y) == ("b", "x")} == expected


def test_states_named_like_keywords():
    model = read(
        "states: T R O\nactions: start\nobservations: L R\n"
        "T: start : * : R 1\nO: start : * : R 1\nR: start : R : R : R 5"
    )
    assert ("R", "start", Rewarded("R", 5), "R", 1) in model.transitions


def test_numbers_as_names_are_not_indices():
    model = read("states: 1 2 3\nactions: go\nstart: 1\nT: go : * : 2 1")
    assert (model.initial, model.probability([("go", "2")])) == ({"1": 1}, 1)


def test_an_mdp_shows_the_state_that_it_enters():
    model = read("states: a b\nactions: go\nstart: a\nT: go\n0 1\n1 0\nR: go : a : b 3\nR: go : b\n7 8")
    assert model.probability([("go", Rewarded("b", 3)), ("go", Rewarded("a", 7))]) == 1


def test_an_observation_that_never_occurs_keeps_its_position():
    first, second = (read(f"states: 1\nactions: 1\nobservations: 2\nT: 0 identity\nO: 0 : 0 : {y} 1") for y in (0, 1))
    assert not equivalent(first, second, match="position")


def test_wildcards_stay_sparse():
    model = read(
        "states: 30000\nactions: 2\nobservations: 2\n"
        "T: * : * : * 0.0\nT: * identity\nO: * : * : 0 1\nR: * : * : * : * 2"
    )
    assert model.transition_count == 60_000


@st.composite
def files(draw):
    """Random overlapping statements of every form, with the dense arrays that they should produce."""
    sizes = {"T": (2, 3, 3), "O": (2, 3, 2), "OO": (2, 3, 3, 2), "R": (2, 3, 3, 2)}
    arrays = {"T": np.zeros(sizes["T"], object), "O": np.zeros(sizes["OO"], object), "R": np.zeros(sizes["R"], object)}
    lines = ["states: 3 actions: 2 observations: 2"]

    def state(keyword, index, values):
        where = [slice(None) if i == "*" else slice(i, i + 1) for i in index]
        where[1:1] = [slice(None)] * (keyword == "O")
        arrays[keyword[0]][tuple(where)] = np.reshape(np.array(values, object), sizes[keyword][len(index) :])
        lines.append(f"{keyword}: {' : '.join(map(str, index))} {' '.join(map(str, values))}")

    for k, keyword in enumerate(["T", "O", *draw(st.lists(st.sampled_from(list(sizes)), max_size=8))]):
        shape, first = sizes[keyword], k < 2
        depth = len(shape) - draw(st.integers(0, 2))
        index = ["*" if first else draw(st.sampled_from(["*", *range(n)])) for n in shape[:depth]]
        if keyword == "R":
            state(keyword, index, [draw(st.integers(-1, 2)) for _ in np.ndindex(shape[depth:])])
        elif depth == len(shape):
            state(keyword, [*index[:-1], "*"], [Fraction(1, shape[-1])])
            if draw(st.booleans()):
                for column in range(shape[-1]):
                    state(keyword, [*index[:-1], column], [int(column == 1)])
        else:
            rows = [
                draw(st.permutations([Fraction(1, 4), Fraction(3, 4), 0][: shape[-1]]))
                for _ in np.ndindex(shape[depth:-1])
            ]
            state(keyword, index, list(itertools.chain(*rows)))
    return "\n".join(lines), arrays


@given(files())
def test_later_statements_overwrite_earlier_ones(file):
    text, arrays = file
    expected = {
        (str(s), str(a), Rewarded(y, reward) if (reward := arrays["R"][a, s, t, y]) else str(y), str(t), p)
        for a, s, t, y in np.ndindex(arrays["O"].shape)
        if (p := arrays["T"][a, s, t] * arrays["O"][a, s, t, y])
    }
    assert set(read(text).transitions) == expected


def test_repairs_are_listed_or_refused():
    text = HEADER + PLAIN + "T: go : b\n0.333333 0.333333 0.333333"
    assert read(text).provenance.repairs == (("T row of action 'go', state 'b'", Fraction(1, 3_000_000)),)
    with pytest.raises(InputError, match=r"m\.pomdp: line 6: T row of action 'go', state 'b'.*strict=True"):
        read(text, strict=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + PLAIN + "O: go : b\n0.4 0.7", r"line 6: O row of action 'go', state 'b': .* 11/10 \(1\.1\)"),
        (HEADER + "T: go : * : a 1\nO: go uniform\nO: go : c 0.4 0.7", "line 6: O row .* state 'c'"),
        (HEADER + PLAIN + "T: go : a\n1.5 -0.5 0", "line 7: the probability '-0.5' is negative"),
        (HEADER + PLAIN + "R: goo : * : * : * 1", "line 6: unknown action 'goo'; did you mean 'go'"),
        (HEADER + PLAIN + "T: go : 3 : a 1", "line 6: unknown state '3'"),
        (HEADER + "T: go\n1 0 0\n0 1", "line 6: expected number 6 of 9 for a 3 by 3 matrix, found the end of the file"),
        (HEADER + "T: go : a\n1 0 0 0\n", "line 5: expected a statement .* found '0'"),
        (HEADER + "T: go : a :", "line 4: expected the state, found the end"),
        (HEADER + "T: go identity", "O row of action 'go', state 'a': no statement sets it"),
        (HEADER + PLAIN + "R: go 1", "line 6: expected ':' and a state"),
        (HEADER + PLAIN + "O: go : a 0,5 0,5", "line 6: .*found '0,5'; numbers have a decimal point"),
        (HEADER + PLAIN + "R: go : * : * : * 1e999999999", "line 6: the exponent"),
        (HEADER + PLAIN + "R: go : * : * : * nan", "line 6: expected a reward, found 'nan'"),
        (HEADER + "start: 0.5 0.5\n" + PLAIN, "expected number 3 of 3 for the start"),
        (HEADER + "start: 0.5 0.5 0 0\n" + PLAIN, "4 probabilities for 3 states"),
        (HEADER + "start: 0.5 0.5 0.1\n" + PLAIN, "line 4: start: probabilities sum to 11/10"),
        (HEADER + "start exclude: a b c\n" + PLAIN, "excludes every state"),
        (HEADER + "states: 2\n" + PLAIN, "line 4: 'states' is given twice; the first is on line 1"),
        (HEADER + "values: utility\n", "line 4: expected 'reward' or 'cost'"),
        ("states: a b a\n", "line 1: two states are named 'a'"),
        ("states: a, b\n", "line 1: expected a count, or state names with only spaces"),
        (HEADER + "start b\n" + PLAIN, "line 4: expected ':' after 'start'"),
        (HEADER + "values cost\n" + PLAIN, "line 4: expected ':' after 'values'"),
        ("states: a b // two\n", "line 1: .*a comment begins with '#'"),
        ("states: -3\n", "line 1: expected a count"),
        ("states: 0\n", "line 1: a model needs at least one state"),
        ("states: 2\nactions: 1\nO: 0 uniform", "line 3: 'O:' needs 'observations:'"),
        ("# nothing\n", "expected 'states:', found the end"),
        ("states: 99999999999999999999999\n", "too many"),
        ("states: 100000\nactions: 1\nT: * uniform", "line 3: this spreads to 10,000,000,000 entries"),
        (TIGER.encode("utf-16"), "line 1: .*save the file as UTF-8"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "bytes",
)
def test_errors_give_the_place_and_the_value(text, message):
    with pytest.raises(InputError, match=rf"^m\.pomdp: .*{message}"):
        read(text)


def test_no_cut_of_a_file_crashes_the_reader():
    loaded = 0
    for end in range(len(TIGER)):
        try:
            read(TIGER[:end])
            loaded += 1
        except InputError:
            continue
    assert 0 < loaded < 40  # only cuts between or after reward values can go unnoticed


@pytest.mark.parametrize(
    ("statement", "reward"),
    [
        ("R:0:*:*:*-1", -1),
        ("R: 0 : * : * : * - 1", -1),
        ("R:0:*:*:0-1e-1", "-1/10"),
        ("R:0:*:*:a-1+2", 2),
        ("R:0:*:* +\n2", 2),
    ],
)
def test_signs_and_wildcards_are_tokens_of_their_own(statement, reward):
    header = "states: Goal\nStart\nactions: 1\nobservations: a-1\nT:*identity\nO: 0 uniform\n"
    Path("m.pomdp").write_text(header + statement)
    model = load("m.pomdp")
    assert (model.states, model.outputs) == (("Goal", "Start"), (Rewarded("a-1", reward),))
