"""Small native documents with many zeros and repeated weights, and twins of them."""

from collections import defaultdict
from fractions import Fraction

from hypothesis import strategies as st

from benchmarks import families


@st.composite
def distributions(draw, outcomes):
    picks = draw(st.lists(st.tuples(st.sampled_from(outcomes), st.integers(1, 3)), min_size=1, max_size=3))
    masses = defaultdict(Fraction)
    for outcome, weight in picks:
        masses[outcome] += Fraction(weight, sum(weight for _, weight in picks))
    return masses


@st.composite
def documents(draw, max_states=4, actions=None):
    states = [f"s{i}" for i in range(draw(st.integers(1, max_states)))]
    actions = actions or draw(st.sampled_from(["a", "ab"]))
    # Mostly one output, so that differences lie deep.
    outcomes = [(y, t) for y in draw(st.sampled_from(["01", "0001"])) for t in states]
    rows = {(s, a): draw(distributions(outcomes)) for s in states for a in actions}
    return families.document(rows, {s: str(p) for s, p in draw(distributions(states)).items()})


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
