"""DRN, PRISM, JANI, DOT, arrays and graphs."""

import gzip
import json
import warnings
from fractions import Fraction
from pathlib import Path

import networkx
import numpy as np
import pytest
import stormpy
from aalpy.utils import load_automaton_from_file
from hypothesis import given, settings
from hypothesis import strategies as st

import exactvat as xv
from exactvat import Rewarded, zoo
from exactvat.testing import transducers
from tests.conftest import ROOT

DOOR, TURNSTILE, DIE = ((ROOT / "models" / name).read_text() for name in ("door.drn", "turnstile.dot", "die.prism"))
NAMES = [
    'say "hi"',
    "a/b",
    "x|1",
    "<b>",
    "é",
    "a:0.5",
    "two words",
    "0",
    "uniform",
    "a\nb",
    "",
    "label",
    "s1",
    "a0_",
    "->",
]


def read(name, text, **options):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return xv.load(name, **options)


def saved(model, name):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        xv.save(model, name)
    return " ".join(str(warning.message) for warning in caught)


def round_trip(model, suffix):
    saved(model, f"copy.{suffix}")
    return xv.equivalent(model, xv.load(f"copy.{suffix}"))


@st.composite
def awkward(draw):
    model = draw(transducers(max_states=3))
    names = [
        dict(zip(kind, draw(st.permutations(NAMES)), strict=False))
        for kind in (model.states, model.actions, model.outputs)
    ]
    rewards = st.sampled_from(draw(st.sampled_from([[0], [-1], [0, 1, Fraction(1, 3)]])))
    rows = [
        (names[0][s], names[1][a], Rewarded(names[2][y], draw(rewards)), names[0][t], p)
        for s, a, y, t, p in model.transitions
    ]
    return xv.Transducer(rows, {names[0][s]: p for s, p in model.initial.items()})


@pytest.mark.parametrize("suffix", ["pomdp", "drn", "dot", "drn.gz"])
@settings(max_examples=settings.default.max_examples // 2)
@given(model=awkward())
def test_each_writer_round_trips(suffix, model):
    assert round_trip(model, suffix)
    if suffix == "dot":
        kind = "smm" if ":" in Path("copy.dot").read_text().partition("digraph")[2] else "mealy"
        assert len(load_automaton_from_file("copy.dot", kind).states) == len(xv.load("copy.dot").states)
    if suffix == "drn":
        assert stormpy.build_model_from_drn[stormpy.Rational]("copy.drn").nr_states == len(xv.load("copy.drn").states)


def test_what_a_format_cannot_hold_is_reported_or_refused():
    tiger, symbolic = xv.load(ROOT / "models" / "tiger.pomdp"), zoo.gridworld(2, "p/(1 + q**2)")
    assert "no discount" in saved(tiger, "t.dot") and "other states" in saved(tiger, "t.drn")
    assert "fractions" in saved(zoo.golden_mean(Fraction(1, 10**9 + 7)), "g.pomdp")
    assert saved(xv.load(ROOT / "models" / "turnstile.dot"), "t.dot") == ""
    assert round_trip(symbolic, "drn")
    assert stormpy.build_model_from_drn[stormpy.RationalFunction]("copy.drn").has_parameters
    for suffix in ("dot", "pomdp"):
        with pytest.raises(xv.InputError, match="cannot hold the parameters"):
            xv.save(symbolic, f"refused.{suffix}")
    assert not list(Path().glob("refused*"))


def test_drn(both_kernels):
    door = read("m.drn", DOOR)
    word = [("wait", "0"), ("push", Rewarded("1", -1)), ("push", "⊥"), ("wait", "1")]
    assert (door.probability(word), door.reset) == (Fraction(1, 3), "(reset)")
    assert read("m.drn", DOOR, no_first_observation=True).probability(word[1:]) == Fraction(1, 3)
    assert read("m.drn", DOOR, observe="labels", ignore_rewards=True).outputs == ('""', "open", "⊥")
    with pytest.raises(xv.InputError, match=r"line 13: .*strict=True"):
        read("m.drn", DOOR, strict=True)


def test_the_reset_in_verdicts():
    door, stuck = (
        read("a.drn", DOOR),
        read("b.drn", DOOR.replace("action push", "action pull").replace("wait [0]\n\t\t1", "push [0]\n\t\t1")),
    )
    text = str(xv.equivalent(door, read("c.drn", DOOR.replace("action wait [0]\n\t\t1", "action push [0]\n\t\t1"))))
    assert "1     (reset)  0" in text
    assert door.probability([("push", "0"), ("push", Rewarded("1", -1)), ("push", "⊥")]) == Fraction(1, 3)
    assert "without_first_observation()" in str(xv.equivalent(door, door.without_first_observation()))
    certificate = xv.classify(stuck).certificate
    assert "(reset)" not in certificate["models"][0]["states"] and xv.check(certificate, "b.drn").sources_verified
    assert xv.retrodict(door, [("push", None)] * 2, end="1").posteriors[1] == {"0": 1}
    xv.save(door, "door.json")
    assert xv.load("door.json").reset == xv.quotient(door).model.reset == "(reset)"


def test_several_reward_models_are_all_kept_unless_one_is_chosen():
    two = DOOR.replace("effort", "effort time").replace("[0]", "[0, 0]").replace("[-1]", "[-1, 2]")
    assert "1 [effort=-1, time=2]" in read("m.drn", two).outputs
    assert Rewarded("1", 2) in read("m.drn", two, reward="time").outputs
    assert read("m.drn", two, reward="effort") == read("m.drn", DOOR)
    assert read("m.drn", two, ignore_rewards=True) == read("m.drn", DOOR, ignore_rewards=True)


def test_placeholders_and_parameters():
    text = (
        DOOR.replace("@parameters\n", "@parameters\np\n@placeholders\n$0 : (-1)*p+1")
        .replace("0.6666666666", "$0")
        .replace("0.3333333333", "p")
    )
    assert read("m.drn", text).parameters == ("p",)
    assert read("m.drn", text, set={"p": "1/3"}) == read("m.drn", DOOR)


@pytest.mark.parametrize("name", ["m.drn", "m.dot", "m.prism"])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\t", "    ").replace("  ", "\t"),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.rstrip(),
    ],
)
def test_files_as_people_save_them(name, change):
    text = {"m.drn": DOOR, "m.dot": TURNSTILE, "m.prism": DIE}[name]
    assert read(name.upper(), change(text)) == read(name, text) == read(f"{name}.gz", gzip.compress(text.encode()))


def dot(body):
    return f"digraph {{ {body} }}"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.drn", DOOR.replace("0.6666666666", "0.7"), "line 13: probabilities sum to"),
        (
            "m.drn",
            DOOR.replace("0 : 0.6666666666", "0 : 1.5").replace("0.3333333333", "-0.5"),
            "line 13: .*'-1/2' is negative",
        ),
        ("m.drn", DOOR.replace("0.6666666666", "0,67"), "line 14: .*decimals with a point"),
        ("m.drn", DOOR.replace("0.6666666666", "[0.6, 0.7]"), "line 14: .*interval"),
        ("m.drn", DOOR.replace("1 : 1", "2 : 1"), "line 20: unknown state 2"),
        ("m.drn", DOOR.replace("1 : 1", "12345678901 : 1"), "line 20: expected a state"),
        ("m.drn", DOOR.replace("state 1", "state 2"), "line 18: states are numbered in order"),
        ("m.drn", DOOR.replace("\taction push [-1]\n", ""), "line 13: expected a state, its actions"),
        ("m.drn", DOOR.replace("action wait [0]\n\t\t0", "action push [0]\n\t\t0"), "line 16: nondeterminism"),
        ("m.drn", DOOR.replace(" init", ""), "0 states have the label init"),
        ("m.drn", DOOR.replace("{1} ", ""), "line 18: a state has an {observation}"),
        ("m.drn", DOOR[: DOOR.index("state 1")], "@nr_states is '2', but there are 1"),
        ("m.drn", DOOR[: DOOR.index("\t\t1 : 1")], "line 19: no transitions"),
        ("m.drn", DOOR.encode("utf-16"), "not DRN in UTF-8"),
        ("m.drn.gz", gzip.compress(DOOR.encode())[:-20], "cannot be unpacked"),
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
        ("m.prism", DIE.replace("endmodule", ""), 'Storm says: .*20:1: expecting "endmodule"'),
        ("m.prism", DIE.replace("dtmc", "ctmc"), "continuous time"),
        ("m.prism", DIE.replace("const double p;", "const double p = 0.5;").replace("1-p", "0.6"), "sum"),
        ("m.npz", "no archive", "not a readable .npz"),
    ],
    ids=lambda value: value[-22:] if isinstance(value, str) else "bytes",
)
def test_errors_name_their_cause(name, text, message):
    with pytest.raises(xv.InputError, match=rf"^{name}: .*{message}"):
        read(name, text)


@pytest.mark.parametrize("text", [DOOR, TURNSTILE], ids=["drn", "dot"])
def test_no_cut_of_a_file_is_taken_for_a_model(text):
    name = "m.drn" if text == DOOR else "m.dot"
    for end in range(len(text.rstrip())):
        with pytest.raises(xv.InputError):
            read(name, text[:end])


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


def test_prism_is_built_exactly_and_jani_alike():
    die, fair = read("m.prism", DIE), read("m.prism", DIE, set={"p": "1/3"})
    assert xv.equivalent(die.substitute({"p": "1/3"}), fair)
    assert fair.probability([("-", '""')] * 3 + [("-", "done six")]) == Fraction(8, 27)
    assert xv.check(xv.quotient(fair).certificate, "m.prism").sources_verified
    Path("fair.prism").write_text(DIE.replace("const double p;", "const double p = 1/3;"))
    stormpy.io.export_jani_to_file("m.jani", stormpy.parse_prism_program("fair.prism").to_jani([])[0], [])
    assert json.loads(Path("m.jani").read_text()) and xv.equivalent(xv.load("m.jani"), fair)


def test_prism_observations_match_by_value_not_by_storms_numbering():
    def program(first, second):
        moves = f"[go] x=0 -> (x'={first}); [go] x>0 -> (x'={second});"
        return f"pomdp observables x endobservables module m x : [0..2] init 0; {moves} endmodule"

    assert not xv.equivalent(read("a.prism", program(1, 2)), read("b.prism", program(2, 1)))


def test_hmms():
    moves, shows = np.array([[0.9, 0.1], [1 / 3, 2 / 3]]), np.array([[1, 0], [0.25, 0.75]], np.float32)
    leaving, entering = (xv.from_hmm(moves, shows, initial=[0, 1], emits=when) for when in ("leaving", "entering"))
    assert [model.probability([("-", 1)]) for model in (leaving, entering)] == [Fraction(3, 4), Fraction(1, 2)]
    array, start = xv.to_hmm(leaving, float)
    assert xv.from_hmm(array, initial=start) == leaving
    with pytest.raises(xv.InputError, match=r"T\[0, 1\]: probabilities sum to 11/10"):
        xv.from_hmm([[1, 0], [0.5, 0.6]], shows, initial=[0, 1])


@given(awkward())
def test_pomdp_arrays_and_graphs_round_trip(model):
    assert xv.equivalent(model, xv.from_pomdp(**xv.to_pomdp(model)))
    assert xv.from_networkx(xv.to_networkx(model)) == model


def test_npz_files():
    tiger = xv.load(ROOT / "models" / "tiger.pomdp")
    np.savez("tiger.npz", **xv.to_pomdp(tiger, float))
    assert xv.load("tiger.npz") == tiger
    np.savez("code.npz", **xv.to_pomdp(tiger))
    with pytest.raises(xv.InputError, match="allow_pickle=False"):
        xv.load("code.npz")
    np.savez("other.npz", T=np.eye(2))
    with pytest.raises(xv.InputError, match="'T' are not the arguments of from_array"):
        xv.load("other.npz")


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    array = torch.tensor(zoo.even().to_array(float), dtype=torch.bfloat16, requires_grad=True)
    assert xv.equivalent(xv.Transducer.from_array(array, torch.tensor([1.0, 0.0]), actions="-"), zoo.even())


def test_a_plain_graph():
    graph = networkx.DiGraph([(0, 1, {"symbol": "x"}), (1, 0, {"symbol": "y"})])
    assert xv.from_networkx(graph, 0, output="symbol").probability([("-", "x"), ("-", "y")]) == 1
    with pytest.raises(xv.InputError, match="has no attribute 'output'"):
        xv.from_networkx(graph, 0)


def test_a_long_chain_keeps_its_state_numbers():
    size = 2345
    body = "".join(f"state {i}{' init' * (not i)}\naction 0\n{(i + 1) % size} : 1\n" for i in range(size))
    assert read("ring.drn", f"@type: DTMC\n@model\n{body}", observe="state").states == (
        *map(str, range(size)),
        "(reset)",
    )


def test_each_observable_has_its_own_value():
    program = """pomdp observables y endobservables const int K; formula f = x + K;
        observable "o" = x = 1; observable "p" = f; // observable "q" = 3;
        observable "r" = x = 0; observable "s" = 7;
        module m x: [0..1] init 0; y: bool init true; [a] x = 0 -> (x' = 1); endmodule"""
    model = read("m.prism", program, set={"K": -2})
    assert set(model.outputs) == {"o=false p=-2 r=true s=7 y=true", "o=true p=-1 r=false s=7 y=true", "⊥"}
    assert "o=true p=1/2 r=false s=7 y=true" in read("m.prism", program.replace("= f;", "= x/2;"), set={"K": 0}).outputs
    with pytest.raises(xv.InputError, match="'p' has a parameter"):
        read("m.prism", program.replace("int K", "double K").replace("= f;", "= x > K;"))


def test_a_reward_model_without_a_name_keeps_its_column():
    chain = "dtmc module m x: bool; [] true -> true; endmodule "
    named, unnamed = 'rewards "b" true: 2; endrewards ', "rewards true: 1; endrewards "
    models = [read("m.prism", chain + text) for text in (named + unnamed, unnamed + named)]
    assert xv.equivalent(*models) and '"" [=1, b=2]' in models[0].outputs
    assert Rewarded('""', 2) in read("m.prism", chain + named + unnamed, reward="b").outputs
    with pytest.raises(xv.InputError, match="expected 1 rewards"):
        read("m.drn", DOOR.replace("[-1]", "[-1, 2]"))


@pytest.mark.parametrize(
    ("body", "options", "first"),
    [
        ('node [shape=doublecircle]; a [label=a]; a -> a [label="i"]', {}, "accept"),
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


def test_a_bracket_in_a_name_is_no_reward():
    text = "@type: MDP\n@reward_models\n\n@model\nstate 0 init on[3]\naction go[1]\n0 : 1\n"
    model = read("m.drn", text, observe="labels")
    assert (model.actions, model.outputs) == (("go[1]",), ("on[3]",))
    with pytest.raises(xv.InputError, match="may be one name, or a name and rewards"):
        read("m.drn", paid := text.replace("models\n", "models\ncost"), observe="labels")
    assert Rewarded("on[3]", 4) in read("m.drn", paid.replace("]", "] [2]"), observe="labels").outputs


@pytest.mark.parametrize(
    "rest", ["[] x > 0 -> true; endmodule", "endmodule", "[] x > 0 -> true; endmodule rewards true: 1; endrewards"]
)
def test_a_model_that_shows_nothing_asks_what_to_observe(rest):
    often, seldom = (
        f"dtmc module m x: [0..2]; [] x = 0 -> {p}: (x' = 1) + 1 - {p}: (x' = 2); {rest}" for p in (0.99, 0.01)
    )
    for observe in [None] if rest == "endmodule" else [None, "labels"]:  # deadlocks show if that is asked for
        with pytest.raises(xv.InputError, match=r"shows nothing.*observe='state'"):
            read("m.prism", often, observe=observe)
    assert not xv.equivalent(read("a.prism", often, observe="state"), read("b.prism", seldom, observe="state"))


@pytest.mark.parametrize("name", ["m.dot", "m.pomdp"])
def test_a_writer_that_rounds_says_so(name):
    assert "rounded" in saved(zoo.golden_mean("1/3"), name) and "rounded" not in saved(zoo.golden_mean("1/4"), name)


def test_a_mistyped_attribute_or_start_is_refused():
    with pytest.raises(xv.InputError, match="no attribute 'Act'"):
        xv.from_networkx(xv.to_networkx(zoo.even()), action="Act")
    with pytest.raises(xv.InputError, match="a list, not 0"):
        xv.from_hmm([[1]], [[1]], initial=0)


def test_drn_with_carriage_returns_alone():
    assert read("a.drn", DOOR.replace("\n", "\r")) == read("b.drn", DOOR)


@pytest.mark.parametrize("observe", ["state", "labels"])
def test_jani_keeps_labels_and_rewards(observe):
    program = """mdp module m x: [0..1]; [a] true -> 0.5: (x' = 0) + 0.5: (x' = 1); [b] true -> true; endmodule
        label "l" = x = 1; rewards "r" x = 1: 3; [a] true: 2; endrewards"""
    model = read("m.prism", program, observe=observe)
    stormpy.io.export_jani_to_file("m.jani", stormpy.parse_prism_program("m.prism").to_jani([])[0], [])
    assert xv.equivalent(xv.load("m.jani", observe=observe), model)
    jani = json.loads(Path("m.jani").read_text())
    jani["automata"][0]["edges"][0].pop("assignments")
    jani["automata"][0]["edges"][0]["destinations"][0]["assignments"].append({"ref": "r", "value": 4})
    with pytest.raises(xv.InputError, match=r"edge 1: .*would average"):
        read("n.jani", json.dumps(jani), observe=observe)
    assert xv.equivalent(xv.load("n.jani", observe=observe, ignore_rewards=True), model.without_rewards())


def test_a_chain_whose_rewards_would_be_averaged_is_refused():
    program = """dtmc module m x: bool; [a] true -> (x' = true); [b] true -> (x' = false); endmodule
        rewards [a] true: 1; [b] true: 3; endrewards"""
    with pytest.raises(xv.InputError, match="enabled together have different rewards"):
        read("m.prism", program)
    assert Rewarded("x=true", 1) in read("m.prism", program.replace(": 3", ": 1"), observe="state").outputs


def test_a_reward_in_a_deadlock_is_not_dropped():
    program = "dtmc module m x: [0..1]; [] x = 0 -> (x' = 1); endmodule rewards (x = 1 ? true : false): 5; endrewards"
    with pytest.raises(xv.InputError, match="'x=1' is a deadlock"):
        read("m.prism", program)
    stormpy.io.export_jani_to_file("m.jani", stormpy.parse_prism_program("m.prism").to_jani([])[0], [])
    with pytest.raises(xv.InputError, match="'x=1' is a deadlock"):
        xv.load("m.jani")
    assert Rewarded("deadlock", 5) in read("m.prism", program.replace("x = 1 ?", "x = 0 ?")).outputs
