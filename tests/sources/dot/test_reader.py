from fractions import Fraction
from pathlib import Path

import pytest

import exactvat as xv
from tests.sources.samples import TURNSTILE, dot, read


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.dot", TURNSTILE[:-30], "cut short"),
        ("m.dot", TURNSTILE * 2, "more than one graph"),
        ("m.dot", "strict " + TURNSTILE, "merges parallel edges"),
        ("m.dot", dot('a -> -> b [label="x/y"]'), "syntax error"),
        ("m.dot", TURNSTILE.replace("coin / click", "coin"), "different kinds"),
        (
            "m.dot",
            TURNSTILE.replace("push / blocked", "coin / blocked"),
            "state 'locked', action 'coin': nondeterminism",
        ),
        ("m.dot", dot('a -> a [label="x:1.0"]'), "state 'a' has no label"),
        ("m.dot", dot('a -> a [label="x/y:0.5", exact="1/3"]'), "attribute exact says"),
    ],
    ids=lambda value: value[-22:] if isinstance(value, str) else "bytes",
)
def test_errors_name_their_cause(name, text, message):
    with pytest.raises(xv.InputError, match=rf"^{name}: .*{message}"):
        read(name, text)


@pytest.mark.parametrize(
    ("body", "word", "probability"),
    [
        ('b; a -> b [label="i/ x/y "]; b -> a [label="i/z"]', "i:x/y i:z", 1),
        ('a [label="a|0"]; b [label="{ b | 1 }"]; a -> b [label=0]; a -> a [label=1]', "1:0 0:1 0:⊥", 1),
        ("a [shape=doublecircle]; a -> b [label=x]; b -> a [label=x]", "x:accept x:reject", 1),
        ('a [label="L|R"]; b [label=M]; a -> a [label="go:0.75"]; a -> b [label="go:0.25"]', "go:L|R go:M", "1/4"),
        ('a -> a [label="go/H:0.333333"]; a -> a [label="go/T:0.666666"]', "go:H", "1/3"),
        ("a [label=H]; b [label=T]; a -> a [label=0.5]; a -> b [label=0.5]; b -> a [label=1]", "-:H -:T -:H", "1/2"),
        ("a -> a [label=<i | j<br />x / y>]", "j:x_/_y", 1),
    ],
)
def test_the_kinds_of_dot(body, word, probability):
    steps = [step.replace("_", " ").split(":") for step in word.split()]
    assert read("m.dot", dot(body)).probability(steps) == Fraction(probability)


@pytest.mark.parametrize(
    ("body", "options", "first"),
    [
        ('node [shape=doublecircle]; a [label=a]; a -> a [label="i"]', {}, "accept"),
        ("a [shape=circle, peripheries=2]; a -> a [label=i]", {}, "accept"),
        ("a [peripheries=2]; a -> a [label=i]", {"format": "dot-dfa"}, "accept"),
        ("a [shape=DoubleCircle]; a -> a [label=i]", {}, "accept"),
        ("a [shape=doubleoctagon]; a -> a [label=i]", {}, "accept"),
        ('a [label=a]; a -> a [label="i"]', {"format": "dot-dfa"}, "reject"),
        ('a [label="a|x", shape=doublecircle]; a -> a [label="i"]', {}, "x (accept)"),
        ('edge [label="i/x"]; a -> a', {}, "x"),
        ('-1 -> 1 [label="i/x"]; 1 -> -1 [label="i/y"]', {}, "x"),
        ('n; a:n -> n [label="i/x"]; n -> a [label="i/y"]', {}, "x"),
        ('b; c; a -> c [label="i/x"]; a -> b [label="i/y"]', {"number_choices": True}, "x"),
        ('a [label=x]; a -> a [label="1/3"]; a -> a [label="2/3"]', {"format": "dot-mc"}, "x"),
    ],
)
def test_dot_as_people_write_it(body, options, first):
    model = read("m.dot", f"digraph {{ {body} }}", **options)
    assert model.probability([(model.actions[0], first)]) == 1


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        ('a [label=x]; a -> a [label="1/3"]; a -> a [label="2/3"]', {}, "dot-mc' or format='dot-mealy"),
        ('a [label=a]; a -> a [label="i"]', {}, "dot-moore' or format='dot-dfa"),
        ("s0 [label=0]; s1 [label=1]; s0 -> s1 [label=a]", {}, "dot-moore' or format='dot-dfa"),
        ("a [label=ok, shape=doublecircle]; a -> a [label=i]", {}, "dot-moore' or format='dot-dfa"),
        ("a [shape=box]; a -> b [label=i]", {"format": "dot-dfa"}, "none is a double circle"),
        ('a [label=ok]; a -> a [label="GET/x"]', {}, "dot-mealy' or format='dot-moore"),
        ('s0 [label="0 / ok"]; s0 -> s0 [label="GET /x"]', {}, "dot-mealy' or format='dot-moore"),
        ('a [label=ok]; a -> a [label="GET/x:1.0"]', {}, "dot-smm' or format='dot-mdp"),
        ('a -> a [label="set/x:1"]', {}, "dot-smm' or format='dot-mealy"),
        ("a [label=ok]; a -> a [label=1]", {}, "dot-mc' or format='dot-moore"),
        ('a [label="a|ok", shape=record]; a -> a [label="i:1.0"]', {}, "dot-moore' or format='dot-mdp"),
        ('a [shape=doublecircle]; a -> b [label="i/x"]; b -> b [label="i/y"]', {}, "dot-dfa' or format='dot-mealy"),
        ('a -> a [label="GET /home / 200"]; a -> a [label="i/x"]', {}, "either slash"),
        ('a -> a [key=0, label="i/x"]; a -> a [key=0, label="j/x"]', {}, "share a key"),
        ("a -> a [label=<<table><tr><td>i/x</td></tr></table>>]", {}, "HTML table"),
        ('a [label=x]; a -> a [label="i:1"]', {"format": "dot-mc"}, "a Markov chain has none"),
        ('__start0 -> a; a -> __start0 [label="i/x"]', {}, "is not a state"),
        ('{a b} -> a [label="i/x"]', {}, "expected one start state"),
    ],
)
def test_dot_is_never_guessed_at(body, options, message):
    with pytest.raises(xv.InputError, match=message):
        read("m.dot", f"digraph {{ {body} }}", **options)


@pytest.mark.parametrize(
    ("left", "right", "same"),
    [
        (
            'a [shape=doublecircle]; a -> a [label="GET/x"]',
            'b [shape=doublecircle]; a -> a [label="GET/x"]; b -> b [label="GET/x"]',
            False,
        ),
        (
            'a [label="a|ok", shape=record]; a -> a [label="GET /x"]',
            'a [label="a|crash", shape=record]; a -> a [label="GET /x"]',
            False,
        ),
        (
            "a [label=go]; b [label=end]; a -> b [label=1.0]",
            "a [label=go]; b [label=end]; a -> b [label=1.0]; b -> b [label=1.0]",
            True,
        ),
        (
            "q [shape=doublecircle]; p -> q [label=a]; q -> r [label=b]",
            "q [shape=doublecircle]; p -> q [label=a]; p -> r [label=b]",
            True,
        ),
    ],
    ids=["double circle", "record", "a chain's leaf", "a DFA's missing edge"],
)
def test_what_the_states_of_dot_mean(left, right, same):
    assert bool(xv.equivalent(read("a.dot", dot(left)), read("b.dot", dot(right)))) == same


@pytest.mark.parametrize(
    ("label", "output"), [("GET /home / 200", "200"), ("GET /home / a / b", "a / b"), ("GET /home / ", "")]
)
def test_a_spaced_slash_ends_the_input(label, output):
    model = read("m.dot", dot(f's0 [label=0]; s0 -> s0 [label="{label}"]'))
    assert (model.actions, model.outputs) == (("GET /home",), (output,))


def test_a_syntax_error_leaves_no_file_open(tmp_path):
    (file := tmp_path / "m.dot").write_text(dot('a -> -> b [label="x/y"]'))
    before = len(list(Path("/dev/fd").iterdir()))
    for _ in range(5):
        with pytest.raises(xv.InputError, match="syntax error"):
            xv.load(file)
    assert len(list(Path("/dev/fd").iterdir())) <= before
