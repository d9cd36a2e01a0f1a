"""Anticipation and validity, of machines and of tables."""

import functools
import itertools
import random

import pytest

import exactvat as xv
from exactvat import zoo
from tests import oracle
from tests.certificate.support import (
    ALTERNATING,
    DEAF,
    DELAY,
    DOUBLING,
    ECHO,
    FAIR,
    HALF,
    LEAKY,
    NEGATIVE,
    ONE,
    ORACLE,
    PARITY,
    SILENT,
    THIRD,
    TWO_COINS,
    ZEROS,
    checker,
    claiming,
    coin,
    letters_of,
    machine,
    model,
    passes,
    random_machine,
    read,
    refusals,
    runs,
    statements,
    table,
    values_of,
    without_zeros,
)

READINGS = [{}, {"lookahead": True}, {"input_moore": True}, {"reversed": True}]

FALSE = {
    "a transducer with final weights": runs("not-valid", ZEROS | {"final": {"s": "2"}}, ""),
    "an action that is not listed": claiming(
        "anticipation-free", table({"a 0": "1", "c 0": "1"}) | {"actions": ["a", "b"]}, mixtures=[]
    ),
    "a table that lacks a word": claiming(
        "anticipation-free", table({"a 0": "1"}) | {"actions": ["a", "b"]}, mixtures=[]
    ),
    "a table whose law sums to 2": claiming("anticipation-free", table({"a 0": "2"}), mixtures=[]),
    "a table with a short entry": claiming("anticipation-free", table({"a 0": "1"}) | {"horizon": 1}, mixtures=[]),
    "a word with an unknown action": runs("not-anticipation-free", FAIR, "z?"),
    "a word that is longer than the table": runs("not-anticipation-free", SILENT, "a? a? a?"),
    "a valid model that is another": claiming("valid", NEGATIVE, ZEROS, mixtures=ONE),
    "valid only where the right model is": claiming(
        "valid", machine("s a 0 s p, s a 1 s 1 - p", final={"s": "1"}, parameters=["p"]), coin("p"),
        mixtures=ONE, point=HALF,
    ),
    "a sum of 1 only where the right model assumes so": claiming(
        "valid", LEAKY, LEAKY | {"assume": ["p == 1/2"]}, mixtures=ONE, point=HALF
    ),
    "a word of value zero is not negative": runs("not-valid", ZEROS, "a1"),
    **{f"a table that is not {name}": claiming(name, ORACLE, mixtures=[]) for name in (
        "anticipation-free", "input-moore-interface", "lookahead-free"
    )},
    "a table that shows its action": claiming("input-moore-interface", table({"a 0": "1", "b 1": "1"}), mixtures=[]),
    "a table that shows its last action": claiming(
        "input-moore-interface", table({"aa 00": "1", "ab 01": "1", "ba 00": "1", "bb 01": "1"}), mixtures=[]
    ),
    "a table that remembers": claiming(
        "reversed-anticipation-free", table({"aa 00": "1", "ab 00": "1", "ba 01": "1", "bb 01": "1"}), mixtures=[]
    ),
    "a table that anticipates a little": claiming("anticipation-free", table(
        {f"{a}{b} {y}0": p for a in "ab" for b, ps in (("a", ("1/2", "1/2")), ("b", ("1/3", "2/3")))
         for y, p in zip("01", ps, strict=True)}
    ), mixtures=[]),
    "a machine that anticipates": claiming("input-moore-interface", ECHO, mixtures=[]),
    "an ending where none belongs": runs("not-anticipation-free", ALTERNATING, "a?", end=["s"]),
    "a post-selected table": claiming("post-selected-anticipation-free", SILENT, mixtures=[], end=None),
    "outputs that do add up": runs("not-anticipation-free", FAIR, "a?"),
    "one run with a stated output": runs("not-anticipation-free", FAIR, "a? a0"),
    "two runs that agree": runs("not-anticipation-free", FAIR, "a0", "a0 a?"),
    "two runs with other outputs": runs("not-anticipation-free", THIRD, "a0", "a1"),
    "two runs with other actions": runs("not-anticipation-free", ECHO, "a0", "b0"),
    "two runs with other earlier actions": runs("not-input-moore-interface", DELAY, "a? a0", "b? a0"),
    "two runs with other outputs, whatever the action": runs("not-input-moore-interface", THIRD, "a0", "a1"),
    "two runs of other lengths": runs("not-lookahead-free", machine(
        "s a 0 t 1, t a 0 t 1, u a 0 u 0, v a 1 u 1, w a 0 u -1", {"s": "1", "v": "1", "w": "1"},
        final={"s": "1", "t": "1", "u": "1"},
    ), "a1", "a1 a?"),
    "two runs with other seen actions": runs("not-reversed-anticipation-free", ECHO, "a0 a?", "b0 a?"),
    "two runs that agree once selected": runs(
        "not-post-selected-anticipation-free",
        machine("s a 0 s 1, s b 0 s 1/2, s b 0 t 1/2, t a 0 t 1, t b 0 t 1"), "a0 a?", "a0 b?", end=["s"],
    ),
}  # fmt: skip
test_a_false_claim_is_refused = refusals(FALSE)

SAID = {
    "it is false that outputs never depend on their own": runs(
        "not-input-moore-interface", machine("s a 0 s 1, s b 0 s 2", final={"s": "1"}), "a?", "b?"
    ),
    "within 2 steps (there is no reset step), the values": claiming("anticipation-free", SILENT, mixtures=[]),
    "of 1 step (there is no reset step) has a negative value": runs("not-valid", NEGATIVE, "a1"),
}
test_what_is_said_is_what_was_proved = statements(SAID)

SEARCHES = {
    "valid": lambda: xv.valid(xv.minimal_linear(zoo.even()).model),
    "a negative word": lambda: xv.valid(model(NEGATIVE)),
    "inconsistent": lambda: xv.valid(model(DOUBLING)),
    **{
        f"the anticipation of {name}, {options}": lambda document=document, options=options: xv.anticipation_free(
            model(document), **options
        )
        for name, document in {"echo": ECHO, "delay": DELAY, "deaf": DEAF, "oracle": ORACLE, "silent": SILENT}.items()
        for options in READINGS
        if "entries" not in document or "lookahead" not in options
    },
    "post-selected": lambda: xv.anticipation_free(model(TWO_COINS), post_selected=["s"]),
    "post-selected with actions": lambda: xv.anticipation_free(model(DELAY), post_selected=["s"]),
    "not post-selected": lambda: xv.anticipation_free(
        model(PARITY | {"initial": TWO_COINS["initial"]}), post_selected="s"
    ),
}
test_an_honest_certificate_passes = passes(SEARCHES)


def holds_at(document, reading, length):
    """The definition, for the runs of exactly this length."""
    value = functools.partial(oracle.value, document)
    if any(value([(a, None) for a in actions]) != 1 for actions in itertools.product("ab", repeat=length)):
        return False
    if reading == "anticipation-free":
        shorter = oracle.words(oracle.letters(document), length - 1) if length else []
        return all(value([*steps, (action, None)]) == value(steps) for steps in shorter for action in "ab")
    side = {"input-moore-interface": "input_moore", "reversed-anticipation-free": "reversed"}.get(reading)
    return oracle.ignores(value, document, length, side)


@functools.cache
def first_failures(reading):
    documents = [random_machine(random.Random(seed), signed=seed % 3 > 0) for seed in range(60)]
    documents += [DELAY, ECHO, PARITY]
    return [(each, next((n for n in range(4) if not holds_at(each, reading, n)), None)) for each in documents]


@pytest.mark.parametrize("reading", [name for name in checker.READINGS if not name.startswith("post")])
def test_the_switching_system_has_a_value_just_where_the_definition_fails(reading):
    for document, failure in first_failures(reading):
        assert min(map(len, values_of(checker.switching(reading, read(document)), 3)), default=None) == failure
    assert {None, 0, 1, 2} <= {failure for _, failure in first_failures(reading)}


@pytest.mark.parametrize("seed", range(8))
def test_the_post_selected_system_is_the_cross_product_of_two_futures(seed):
    document, expected = random_machine(random.Random(seed), signed=True), {}

    def value(steps, future):
        return oracle.value(document, [*steps, *((action, None) for action in future)])

    for steps in oracle.words(oracle.letters(document), 2):
        blind = [(action, None) for action, _ in steps]
        for pairs in oracle.words(list(itertools.product("ab", "ab")), 3 - len(steps)):
            first, second = ([pair[side] for pair in pairs] for side in (0, 1))
            past, futures = ((checker.BEFORE, x) for x in letters_of(steps)), ((checker.AFTER, *x) for x in pairs)
            cross = value(steps, first) * value(blind, second) - value(steps, second) * value(blind, first)
            expected[*past, checker.SWITCH, *futures] = cross
    assert values_of(checker.post_selected(read(document)), 4) == without_zeros(expected)


@pytest.mark.parametrize(
    ("reading", "side"),
    [("anticipation-free", None), ("input-moore-interface", "input_moore"), ("reversed-anticipation-free", "reversed")],
)
def test_a_table_has_gaps_just_if_the_definition_fails(reading, side):
    """Each table's outputs are fixed functions of some of its three actions."""
    rng, verdicts = random.Random(0), set()
    for _ in range(40):
        sees = [[t for t in range(3) if rng.random() < 0.2] for _ in range(3)]
        shown = {
            actions: ["1" if seen and all(actions[t] == "b" for t in seen) else "0" for seen in sees]
            for actions in itertools.product("ab", repeat=3)
        }
        document = table({f"{''.join(actions)} {''.join(outputs)}": "1" for actions, outputs in shown.items()})

        def probability(steps, shown=shown):
            actions, outputs = zip(*steps, strict=True)
            return all(y in (None, own) for y, own in zip(outputs, shown[actions], strict=True))

        checker.EFFORT.left = checker.LIMIT
        verdicts.add(is_free := oracle.ignores(probability, document, 3, side))
        assert (not checker.Table(document, {}, 0).anticipation(reading)) == is_free
    assert verdicts == {False, True}
