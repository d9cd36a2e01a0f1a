"""No float shapes a model read from PRISM or JANI."""

import json
import math
import operator
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactvat as xv
from exactvat import Rewarded

P = [{"name": "p", "type": "real"}]


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded(name, **options):
    try:
        return xv.load(name, **options)
    except xv.InputError as error:
        if "shows nothing" not in str(error):
            raise
        return xv.load(name, observe="state", **options)


def prism(text, **options):
    Path("m.prism").write_text(text, encoding="utf-8")
    return loaded("m.prism", **options)


def steps(model):
    """The probability of each step after the reset, by its states."""
    return {(s, to): p for s, _, _, to, p in model.transitions if s != "(reset)"}


def paid(model):
    rows = (row for row in model.transitions if row[0] != "(reset)")
    return {s: y.reward if isinstance(y, Rewarded) else 0 for s, _, y, _, _ in rows}


def op(name, *operands):
    keys = {1: ["exp"], 2: ["left", "right"], 3: ["if", "then", "else"]}[len(operands)]
    return {"op": name, **dict(zip(keys, operands, strict=True))}


def whole(name, low, high, start):
    kind = {"kind": "bounded", "base": "int", "lower-bound": low, "upper-bound": high}
    return {"name": name, "type": kind, "initial-value": start}


def edge(guard=True, **changes):
    to = {"location": "l", "assignments": [{"ref": name, "value": x} for name, x in changes.items()]}
    return {"location": "l", "guard": {"exp": guard}, "destinations": [to]}


def jani(edges=None, label=False, reward=None, variables=None, local=(), default=0, options=None, **more):
    shown = [{"ref": "seen", "value": label}, *([] if reward is None else [{"ref": "r", "value": reward}])]
    automaton = {"name": "m", "locations": [{"name": "l", "transient-values": shown}], "initial-locations": ["l"]}
    # Storm takes no real transient variable beside a parameter.
    transient = [("seen", "bool", False), *([] if more.get("constants") == P else [("r", "real", default)])]
    model = {
        "jani-version": 1,
        "name": "test",
        "type": "dtmc",
        "features": ["derived-operators", "functions", "arrays"],
        "actions": [],
        "variables": [
            *([whole("x", 0, 3, 1)] if variables is None else variables),
            *({"name": n, "type": kind, "initial-value": x, "transient": True} for n, kind, x in transient),
        ],
        "automata": [automaton | {"edges": edges or [edge()], "variables": list(local)}],
        "system": {"elements": [{"automaton": "m"}]},
    }
    text = json.dumps(model | more, ensure_ascii=False).replace('"#', "").replace('#"', "")  # "#1.5#" is a number
    Path("m.jani").write_text(text, encoding="utf-8")
    return loaded("m.jani", **options or {})


TRUE_AT_ONE = [
    "x + 1e-30 > 1",
    "x * 0.1 + 0.2 = 0.3",
    "floor(x / 49 * 49) = 1",
    "ceil(x + 1e-30) = 2",
    "x * 9007199254740993 > 9007199254740992",
    "pow(3 * x, 35) != pow(3, 35) - 3",
    "x * 4000000000 * 4000000000 > 0",
    "pow(-x, 2) = 1",
    "pow(0.1, -x) = 10",
    "mod(-3 * x, 3) = 0",
    "(-3 * x >= 0 ? (-3 * x) % 3 : (-3 * x) % 3 + 3) = 3",
    "x * 1e400 > 1",
    "x > 0 & 1 / x > 1 - 1e-30",
]


@pytest.mark.parametrize("condition", TRUE_AT_ONE)
def test_every_place_in_prism_has_the_exact_value(condition):
    model = prism(f"""dtmc formula f = {condition};
        module m x: [0..3] init 1; y: bool;
          [a] x = 1 & f -> (f ? 1/3 : 1/2): (x' = f ? 2 : 0) & (y' = f) + 2/3: (x' = 3); [] x != 1 -> true;
        endmodule
        label "l" = x = 1 & f; rewards x = 1 & f: 1; [a] f: 10; [a] true: f ? 100 : 0; endrewards""")
    assert model.probability([("-", "l"), ("-", Rewarded('""', 111))]) == 1
    assert steps(model)["x=1 y=false", "x=2 y=true"] == Fraction(1, 3)


@pytest.mark.parametrize("value", ["floor(1 / 49 * 49)", "ceil(1 + 1e-30) - 1", "pow(3, 35) - 50031545098999706"])
def test_constants_bounds_and_starts(value):
    model = prism(f"""dtmc const int one = {value}; global g: [one..one]; module m x: [0..{value}] init one;
        [] true -> true; endmodule rewards true: one; endrewards""")
    assert paid(model) == {"g=1 x=1": 1}


@pytest.mark.parametrize("start", ["x / 2 = 1.5", "x + 1e-30 > 3 & x < 4", "floor(x / 2) = 1 & x > 2"])
def test_a_condition_on_the_start(start):
    assert paid(prism(f"dtmc module m x: [0..5]; [] true -> true; endmodule init {start} endinit")) == {"x=3": 0}


def test_a_renamed_module_has_its_own_formulas_and_constants():
    model = prism(
        """dtmc const int A = 1; const int B; formula label_more = x < A + 1e-30; // endmodule "
        module m x: [0..A + 1]; [up] label_more -> (x' = x + 1); endmodule
        module n = m [x = y, A = B, up = other] endmodule label "observables" = y > B;""",
        set={"B": 2},
    )
    assert len(model.states) == 3 * 4 + 1 and "deadlock observables" in model.outputs


def test_observables_are_exact():
    model = prism("""pomdp observable "o" = x + 1e-30 > 1; observable "x" = x; observable p = x / 3;
        module m x: [0..1] init 1; [a] true -> true; endmodule""")
    assert model.outputs == ("o=true p=1/3 x=1",)


def test_wide_ranges_need_no_table():
    model = prism("""dtmc module m x: [0..1000000] init 49; y: int init 3;
        [] x / 49 * y >= 3 -> (x' = floor(x / 49 * y * 0.1 * 10)); [] x < 49 -> true; endmodule""")
    assert ("x=49 y=3", "x=3 y=3") in steps(model)


def test_parameters_stay_beside_exact_conditions():
    model = prism("""dtmc const double p; module m x: [0..3] init 2;
        [] x + 1e-30 > 2 -> p / x: (x' = 0) + 1 - p / x: (x' = 1); [] x < 2 -> true; endmodule""")
    assert steps(model.substitute({"p": "1/3"}))["x=2", "x=0"] == Fraction(1, 6)


def test_a_division_is_needed_only_where_its_action_is_enabled():
    model = prism("""dtmc module m x: [0..2] init 2; [a] x > 0 -> (x' = x - 1); [] x = 0 -> true; endmodule
        module n y: [0..4]; [a] true -> (y' = floor(4 / x)); endmodule rewards [a] true: 1 / x; endrewards""")
    assert paid(model) == {"x=2 y=0": Fraction(1, 2), "x=1 y=2": 1, "x=0 y=4": 0}


def test_long_formulas():
    members = " | ".join(f"x = {2 * i}" for i in range(2000))
    assert prism(f'dtmc module m x: [0..1]; [] true -> true; endmodule label "l" = {members};').outputs == ("l",)


@pytest.mark.parametrize(
    ("variable", "command", "message"),
    [
        ("[0..1000000]", "x + 1e-30 > 0 -> true", "in floats"),
        ("int init 1000000", "x * x * x + 1 > x * x * x -> true", "in floats"),
        ("[0..1]", "1 / x > 0 -> true", "no value in 'x=0'"),
        ("[0..1]", "true -> 1 / x: true", "no value in 'x=0'"),
        ("[0..1]", "mod(1, x) = 0 -> true", "no value in 'x=0'"),
        ("[0..1] init 1", "true -> (x' = x / 2)", "1/2 in 'x=1', not a whole number"),
        ("[0..3 / 2]", "true -> true", "not a whole number"),
        ("[0..1]", "pow(x, 0.5) > 0 -> true", "no exact value"),
        ("[0..1]", "log(x + 1, 2) > 0 -> true", "no exact value"),
        ("[0..1]", "pow(9, pow(9, 9)) > x -> true", "too large"),
    ],
)
def test_what_cannot_be_made_exact_is_refused(variable, command, message):
    with pytest.raises(xv.InputError, match=message):
        prism(f"dtmc module m x: {variable}; [] {command}; endmodule")


@pytest.mark.parametrize("step", ["+ 1", "- 1"])
def test_a_parametric_program_keeps_to_its_ranges(step):
    with pytest.raises(xv.InputError, match="out of its range"):
        prism(f"dtmc const double p; module m x: [0..3]; [] true -> p: (x' = x {step}) + 1 - p: true; endmodule")


ABOVE_ONE = op(">", op("+", "x", 1e-30), 1)


@pytest.mark.parametrize(
    "condition",
    [
        ABOVE_ONE,
        op("<", "x", "#1.00000000000000000000000001#"),
        op("=", op("trc", op("*", op("/", "x", -49), 49)), -1),
        op("=", op("sgn", op("-", op("abs", op("+", "x", 1e-30)), 1)), 1),
        {"op": "call", "function": "above", "args": ["x"]},
        op(">", {"op": "aa", "exp": {"op": "av", "elements": [0.5, "more", 0.5, 0.5]}, "index": "x"}, 1),
    ],
)
def test_every_place_in_jani_has_the_exact_value(condition):
    model = jani(
        [edge(op("∧", op("=", "x", 1), condition), x=op("ite", condition, 2, 0)), edge(op("≠", "x", 1))],
        label=op("∧", op("=", "x", 1), condition),
        reward=op("ite", condition, "more", 0),
        constants=[{"name": "more", "type": "real", "value": op("+", 1, 1e-18)}],
        functions=[{"name": "above", "type": "bool", "parameters": [{"name": "x", "type": "int"}], "body": ABOVE_ONE}],
    )
    assert model.probability([("-", "seen"), ("-", Rewarded('""', 1 + Fraction(1, 10**18)))]) == 1
    assert ("x=1", "x=2") in steps(model)


@pytest.mark.parametrize(
    ("written", "value"), [(0.1, "1/10"), (op("/", 1, 3), "1/3"), ("#0.123456789012345678#",) * 2, (2, 2)]
)
def test_jani_numbers_are_exact(written, value):
    value = Fraction(str(value).strip("#"))
    assert paid(jani(reward=written)) == {"x=1": value}
    assert paid(jani(default=written)) == {"x=1": 2 * value}  # the state has it, and so has the edge


def test_a_jani_variable_that_never_changes():
    assert paid(jani(reward=op("pow", op("*", 3, "x"), 35))) == {"x=1": 3**35}


def test_jani_bounds_and_local_variables():
    one = op("floor", op("*", op("/", 1, 49), 49))
    model = jani([edge(op(">", op("/", 1, "y"), 0.5))], local=[whole("y", 0, one, one)], variables=[])
    assert len(steps(model)) == 1
    with pytest.raises(xv.InputError, match="no value in '_loc_m=0 y=0'"):
        jani([edge(op(">", op("/", 1, "y"), 0.5))], local=[whole("y", 0, 1, 0)])


def test_a_parametric_jani_model_keeps_to_its_ranges():
    def load(value):
        step = edge(x=value)
        step["destinations"][0]["probability"] = {"exp": "p"}
        step["destinations"].append({"location": "l", "probability": {"exp": op("-", 1, "p")}})
        Path("p.jani").write_text(json.dumps(model | {"automata": [model["automata"][0] | {"edges": [step]}]}))
        return xv.load("p.jani", observe="state")

    jani()
    model = json.loads(Path("m.jani").read_text(encoding="utf-8")) | {"constants": [{"name": "p", "type": "real"}]}
    model["variables"], model["automata"][0]["locations"] = model["variables"][:1], [{"name": "l"}]
    assert load(2).states == ("x=1", "x=2", "(reset)")
    with pytest.raises(xv.InputError, match="out of its range"):
        load(op("+", "x", 1))


def test_jani_arrays():
    start = {"op": "ac", "var": "i", "length": 2, "exp": op("floor", op("*", op("/", "i", 49), 49))}
    array = {"name": "a", "type": {"kind": "array", "base": whole("", 0, 99, 0)["type"]}, "initial-value": start}
    element = {"op": "aa", "exp": "a", "index": "x"}
    step = edge(op("=", op("*", op("/", element, 49), 49), 1))
    step["destinations"][0]["assignments"] = [{"ref": element, "value": op("ceil", op("/", element, 0.1))}]
    model = jani([step, edge(op(">", element, 1))], reward=element, variables=[whole("x", 0, 1, 1), array])
    assert sorted(paid(model).values()) == [1, 10]
    with pytest.raises(xv.InputError, match="in floats"):
        jani(label=op(">", op("+", element, 1e-30), 1), variables=[whole("x", 0, 1, 1), array])


@pytest.mark.parametrize(
    ("label", "message"),
    [(op(">", "r", 0), "read the variable 'r'"), (op(">", op("log", "x", 2), 0), "no exact value")],
)
def test_jani_that_cannot_be_made_exact_is_refused(label, message):
    with pytest.raises(xv.InputError, match=message):
        jani(label=label)


BINARY = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "min": min, "max": max}
UNARY = {"floor": math.floor, "ceil": math.ceil}
TREES = st.recursive(
    st.sampled_from(["x", "x", "x", "1", "2", "3", "49", "-7", "0.1", "0.3", "1e-30"]),
    lambda inner: (
        st.tuples(st.sampled_from(list(BINARY)), inner, inner)
        | st.tuples(st.sampled_from(list(UNARY)), inner)
        | st.tuples(st.just("pow"), inner, st.sampled_from(["2", "3", "-1"]))
    ),
    max_leaves=6,
)


def value_of(tree, x):
    if isinstance(tree, str):
        return Fraction(x if tree == "x" else tree)
    return Fraction((BINARY | UNARY | {"pow": operator.pow})[tree[0]](*(value_of(part, x) for part in tree[1:])))


def with_x(tree, x):
    return tuple(with_x(part, x) for part in tree) if isinstance(tree, tuple) else x if tree == "x" else tree


def as_prism(tree):
    if isinstance(tree, str):
        return f"({tree})"
    parts = list(map(as_prism, tree[1:]))
    return f"{tree[0]}({', '.join(parts)})" if tree[0].isalpha() else f"({tree[0].join(parts)})"


def as_jani(tree):
    return op(tree[0], *map(as_jani, tree[1:])) if isinstance(tree, tuple) else tree if tree == "x" else f"#{tree}#"


@given(TREES, TREES)
def test_random_expressions_agree_with_fractions(left, right):
    tree = ("+", ("*", left, "x"), right)
    try:
        rewards = {f"x={x}": value_of(tree, x) for x in (-3, -2, -1)}
    except ZeroDivisionError:
        return
    # Each value is compared with itself at x = -2, so there is always a tie.
    tie = with_x(tree, "-2")
    expected = {state: x + (x >= rewards["x=-2"]) for state, x in rewards.items()}
    model = prism(f"""dtmc module m x: [-3..-1] init -3; [] true -> (x' = min(x + 1, -1)); endmodule
        rewards true: {as_prism(tree)}; {as_prism(tree)} >= {as_prism(tie)}: 1; endrewards""")
    assert paid(model) == expected
    reward = op("ite", op("≥", as_jani(tree), as_jani(tie)), 1, 0)
    model = jani([edge(x=op("min", op("+", "x", 1), -1))], reward=reward, variables=[whole("x", -3, -1, -3)])
    assert paid(model) == {state: x - rewards[state] for state, x in expected.items()}


FLIP = "module a x:[0..1]; [] true->(x'=1-x); endmodule"
HALF = "module a x:[0..5]; [] x<H->(x'=x+1); [] x>=H->true; endmodule"
TWICE = f'dtmc {FLIP} rewards true:1; endrewards rewards true:2; endrewards rewards "c" true:3; endrewards'
OPEN = "dtmc const double p; module a x:[0..2]; [] x>0->p:true+1-p:(x'=0);"


def branching(guard, *branches):
    tos = [edge(x=x)["destinations"][0] | {"probability": {"exp": chance}} for chance, x in branches]
    return edge(guard) | {"destinations": tos}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dtmc module a x:int init 3000000000; [] true->true; endmodule", "may start outside"),
        ("dtmc global x:int init -2147483649; module a [] true->true; endmodule", "may start outside"),
        ("dtmc module a x:int; [] true->true; endmodule init x=3000000000 endinit", "may start outside"),
        ("dtmc module a x:int; [] true->true; endmodule init x=0 | x=65536*65536 endinit", "may start outside"),
        (f"dtmc const int N=5; const int H=N/2; {HALF}", r"'H' is an int.*floor\("),
        (f"dtmc const H=5/2; {HALF}", r"'H' is an int.*floor\("),
        (TWICE, "give them names"),
        (f"{OPEN} [] x=0->0.5:(x'=1); [] x=0->1.5:(x'=2); endmodule", "'x=0' sum to '1/2'"),
        (f"{OPEN} [] x=0->p:(x'=1); [] x=0->2-p:(x'=2); endmodule", "sum to 'p'"),
        (f"{OPEN} [] x=0->-1:(x'=1)+2:(x'=2); [] x=0->(x'=1); endmodule", "negative"),
        (f"{OPEN} [s] x=0->0.5:(x'=1); endmodule module b [s] true->2:true; endmodule", "sum to '1/2'"),
        *(
            (f"{OPEN} [] x=0->p*{x}/2:(x'=1)+1-p*{x}/2:true; endmodule", "p.* with set=")
            for x in ("min(x+1,2)", "max(x,1)", "floor(x/2+1)", "ceil(x/2+1)", "mod(x+1,2)")
        ),
        (f"{OPEN} [] x=0->(x'=1); endmodule rewards true:min(x,1); endrewards", "p.* with set="),
        ("smg player one a endplayer module a x:[0..1]; [] true->true; endmodule", "not a DTMC"),
    ],
)
def test_prism_refuses_what_storm_would_misread(text, message):
    with pytest.raises(xv.InputError, match=message):
        prism(text, observe="state")


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"variables": [{"name": "x", "type": "int", "initial-value": 2**31}]}, "may start outside"),
        (
            {"variables": [{"name": "x", "type": "int"}], "restrict-initial": {"exp": op("=", "x", 2**31)}},
            "may start outside",
        ),
        ({"constants": [{"name": "H", "type": "int", "value": op("/", 5, 2)}], "label": op("<", "x", "H")}, "an int"),
        ({"constants": P, "edges": [branching(True, (0.5, 1)), branching(True, (1.5, 2))]}, "sum to '1/2'"),
    ],
)
def test_jani_refuses_what_storm_would_misread(parts, message):
    with pytest.raises(xv.InputError, match=message):
        jani(**parts)


@pytest.mark.parametrize("x", [-(2**31), 2**31 - 1])
def test_an_unbounded_integer_starts_anywhere_in_32_bits(x):
    for text in (f"x:int init {x}; [] true->true; endmodule", f"x:int; [] true->true; endmodule init {x}=x endinit"):
        assert steps(prism(f"dtmc module a {text}")) == {(f"x={x}", f"x={x}"): 1}


def test_an_int_constant_is_whole_once_set():
    text = f"dtmc const int N; const int H=N/2; {HALF}"
    assert ("x=2", "x=2") in steps(prism(text, set={"N": 4}))
    with pytest.raises(xv.InputError, match="floor"):
        prism(text, set={"N": 5})


def test_unnamed_rewards_that_are_not_used_do_no_harm():
    assert set(paid(prism(TWICE, reward="c")).values()) == {3}
    assert set(paid(prism(TWICE, ignore_rewards=True)).values()) == {0}


def test_only_enabled_commands_must_sum_to_one():
    assert steps(prism(f"{OPEN} [] x<2->1-x:(x'=2); endmodule"))["x=0", "x=2"] == 1


def test_a_branch_of_probability_zero_is_not_taken():
    text = "module a x:[0..2]; [] true->{0}:(x'=floor(2/x))+1-{0}:(x'=2); endmodule"
    expected = {("x=0", "x=2"): 1, ("x=2", "x=1"): 1, ("x=1", "x=2"): 1}
    assert steps(prism("dtmc " + text.format("x/2"))) == expected
    assert steps(prism("dtmc const double p; " + text.format("p*x/2")))["x=0", "x=2"] == 1
    both = branching(True, (op("/", "x", 2), op("floor", op("/", 2, "x"))), (op("-", 1, op("/", "x", 2)), 2))
    assert steps(jani([both], variables=[whole("x", 0, 2, 0)])) == expected


def test_an_element_of_an_array_is_a_whole_argument():
    def stepping(*elements):
        element = {"op": "aa", "exp": {"op": "av", "elements": list(elements)}, "index": "x"}
        function = {"name": "f", "type": "int", "parameters": [{"name": "k", "type": "int"}], "body": op("+", "k", 1)}
        change = branching(True, (1, {"op": "call", "function": "f", "args": [element]}))
        return steps(jani([change], variables=[whole("x", 0, 2, 0)], functions=[function]))

    assert stepping(1, 0, 0) == {("x=0", "x=2"): 1, ("x=2", "x=1"): 1, ("x=1", "x=1"): 1}
    with pytest.raises(xv.InputError, match="no value"):
        stepping(1, 0)
