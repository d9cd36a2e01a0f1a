"""Small native documents with many zeros and repeated weights, and twins of them."""

from collections import defaultdict
from fractions import Fraction
from itertools import product

from hypothesis import strategies as st

from benchmarks import families
from exactvat import Transducer, to_document
from exactvat.testing import transducers
from tests import oracle


@st.composite
def distributions(draw, outcomes):
    picks = draw(st.lists(st.tuples(st.sampled_from(outcomes), st.integers(1, 3)), min_size=1, max_size=3))
    masses = defaultdict(Fraction)
    for outcome, weight in picks:
        masses[outcome] += Fraction(weight, sum(weight for _, weight in picks))
    return masses


@st.composite
def documents(draw, max_states=4, actions=None):
    return to_document(draw(transducers(max_states=max_states, actions=actions)))


def drawn_early(model):
    """Draw the outcome of the first action a step early: equivalent, and often with no state like the model's."""
    old, first = families.kernel(model), model["actions"][0]

    def entering(state):
        return {f"{state} then {y} {t}": p for (y, t), p in old[state, first].items()}

    rows = defaultdict(lambda: defaultdict(Fraction))
    for s in model["states"]:
        for name, drawn in zip(entering(s), old[s, first], strict=True):
            for a in model["actions"]:
                for (y, t), p in ({drawn: 1} if a == first else old[s, a]).items():
                    for target, q in entering(t).items():
                        rows[name, a][y, target] += p * q
    initial = {name: str(Fraction(p) * q) for s, p in model["initial"].items() for name, q in entering(s).items()}
    return families.document(rows, initial)


@st.composite
def pairs(draw):
    left, seeds = draw(documents(max_states=3)), st.integers(0, 99)
    right = draw(
        st.one_of(
            documents(max_states=3, actions=left["actions"]),
            seeds.map(lambda seed: families.split(left, seed)),
            seeds.map(lambda seed: families.blend(left, 2, seed)),
            st.just(drawn_early(left)),
        )
    )
    # 210 is zero modulo each of the small primes that tests force.
    share = draw(st.sampled_from([None, None, Fraction(1, 2), Fraction(210, 211), Fraction(1, 10**30)]))
    if share:
        right = families.nudge(right, draw(seeds), share)
    return (left, right) if draw(st.booleans()) else (right, left)


@st.composite
def nearly_reversible(draw):
    """Moves that are mostly permutations or shared among the actions, so that failures come late or never."""
    states = [f"s{i}" for i in range(draw(st.integers(2, 4)))]
    shared = {s: draw(distributions([("0", t) for t in states])) for s in states}
    rows = {}
    for action in "ab":
        permutation, permutes = draw(st.permutations(states)), draw(st.booleans())
        rows |= {
            (s, action): {("1", t): 1} if permutes else shared[s] for s, t in zip(states, permutation, strict=True)
        }
    if draw(st.booleans()):
        rows[draw(st.sampled_from(states)), "b"] = draw(distributions([("0", t) for t in states]))
    return families.document(rows, {s: str(p) for s, p in draw(distributions(states)).items()})


@st.composite
def generalised(draw):
    """A transducer's document with other final weights, or with one weight changed, or in another basis."""
    model = draw(documents(max_states=2, actions="ab")) | {"format": "exactvat.generalised/1"}
    scale = {s: Fraction(draw(st.sampled_from([1, -1, 2, "1/3"]))) for s in model["states"]}
    final = {s: str(1 / scale[s] * draw(st.sampled_from([1, 1, 1, 0, 2]))) for s in model["states"]}
    rows = [[s, a, y, t, str(Fraction(p) * scale[t] / scale[s])] for s, a, y, t, p in model["transitions"]]
    if draw(st.integers(0, 3)) == 0:
        draw(st.sampled_from(rows))[4] = "-1/2"
    initial = {s: str(Fraction(p) * scale[s]) for s, p in model["initial"].items()}
    return model | {"initial": initial, "final": final, "transitions": rows}


@st.composite
def tables(draw):
    """{actions: {outputs: probability}}: a transducer's, sometimes with one law replaced or time reversed."""
    model, length = draw(documents(max_states=2, actions="ab")), draw(st.integers(1, 3))
    laws = {
        actions: {ys: oracle.probability(model, zip(actions, ys, strict=True)) for ys in product("01", repeat=length)}
        for actions in product("ab", repeat=length)
    }
    change = draw(st.sampled_from(["none", "replace", "reverse"]))
    if change == "replace":
        laws[draw(st.sampled_from(list(laws)))] = draw(distributions(list(product("01", repeat=length))))
    step = -1 if change == "reverse" else 1
    return {actions[::step]: {ys[::step]: p for ys, p in law.items()} for actions, law in laws.items()}


def deterministic(rows, start="A"):
    """The document of a model whose rows are written as state, action, output and next state, such as "Aa0B"."""
    return to_document(Transducer([(*row, 1) for row in rows.split()], start, outputs="01"))


STILL, ECHO = deterministic("Aa0A Ab0A"), deterministic("Aa0A Ab1A")
"""Explicit examples: an output that never changes, and one that shows the action."""
