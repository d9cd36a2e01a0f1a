"""Statements of the paper exactly as printed, so that their counterexamples can be run."""

from collections import Counter
from fractions import Fraction

from exactvat import Transducer, quotient


def printed_definition_5(model):
    """A label for each reachable state, comparing the law of the output and that of the next block separately."""
    label = dict.fromkeys(quotient(model).block_of, 0)
    rows = [row for row in model.transitions if row[0] in label]
    for _ in label:
        laws = {state: Counter() for state in label}
        for state, action, output, target, p in rows:
            laws[state]["output", action, output] += p
            laws[state]["block", action, label[target]] += p
        numbers = {}
        label = {s: numbers.setdefault((label[s], frozenset(laws[s].items())), len(numbers)) for s in label}
    return label


def merged(model, label):
    """The model in which each block behaves as its first state."""
    first = {state: next(other for other in label if label[other] == label[state]) for state in label}
    start = Counter()
    for state, p in model.initial.items():
        start[first[state]] += p
    return Transducer([(s, a, y, first[t], p) for s, a, y, t, p in model.transitions if first.get(s) == s], start)


def printed_definition_4_ii(source, target, outputs):
    """Condition (ii) with the identity on states and actions: the next state's law given each single output."""

    def given(model, state, action, output):
        law = {t: p for s, a, y, t, p in model.transitions if (s, a, y) == (state, action, output)}
        return {t: Fraction(p, sum(law.values())) for t, p in law.items()}

    return all(given(source, s, a, y) == given(target, s, a, outputs[y]) for s, a, y, _, _ in source.transitions)
