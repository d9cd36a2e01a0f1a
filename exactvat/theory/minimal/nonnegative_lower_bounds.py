"""Why no transducer with few states has a given interface.

A model with k states writes the probability of a history and then a test as a sum of k non-negative products.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from exactvat.certificate.format import Proof, written_pattern
from exactvat.errors import UndecidedError
from exactvat.exact.graphs.graph import Graph
from exactvat.exact.numbers.weights import RationalFunction, total
from exactvat.exact.parametric.solver import Clause, solve
from exactvat.exact.work import Work
from exactvat.model.names import Word
from exactvat.model.transducer import Transducer
from exactvat.theory.core import layout

Pair = tuple[frozenset[int], frozenset[int]]
HISTORY, TEST = 0, 1

MOST_SUPPORTS = 300
SUPPORTS_PER_STATE = 4
PAIRS_PER_UNIT = 2_000
"""An operation on a set of so many pairs is about one unit of work."""
MOST_CHOICES = 100_000
LARGEST_FACTORISATION = 5


@dataclass(frozen=True)
class LowerBound:
    size: int
    method: str
    reason: str
    proof: Proof | None = None
    """None for the rank, whose proof is the minimal linear model's."""


def _bound(size: int, method: str, reason: str, histories: Sequence[Word], tests: Sequence[Word]) -> LowerBound:
    words = {"histories": list(map(written_pattern, histories)), "tests": list(map(written_pattern, tests))}
    return LowerBound(size, method, reason, words)


def _supports(graph: Graph, work: Work) -> dict[frozenset[int], list[int]]:
    """Some sets of states that a word leaves possible, each with a shortest such word. The smallest come first."""
    found: dict[frozenset[int], list[int]] = {frozenset(graph.start_vector()): []}
    for support in itertools.islice(queue := list(found), MOST_SUPPORTS):
        images: dict[int, set[int]] = {}
        for state in support:
            work.spend(len(graph.row(state)))
            for letter, target, _ in graph.row(state):
                images.setdefault(letter, set()).add(target)
        for letter, image in sorted(images.items()):
            if frozenset(image) not in found:
                found[frozenset(image)] = [*found[support], letter]
                queue.append(frozenset(image))
    return dict(sorted(found.items(), key=lambda item: len(item[0])))


def _first_holders(supports: Iterable[frozenset[int]], size: int) -> list[list[frozenset[int]]]:
    """For each state, the first few supports that hold it."""
    holders: list[list[frozenset[int]]] = [[] for _ in range(size)]
    for support in supports:
        for state in support:
            if len(holders[state]) < SUPPORTS_PER_STATE:
                holders[state].append(support)
    return holders


def _most_that_fit(options: list[list[Pair]], to_beat: int, work: Work) -> tuple[Pair, ...]:
    """At most one pair from each list, depth first. A set of pairs is an integer, with a bit for each pair."""
    pairs = list(itertools.chain.from_iterable(options))
    firsts, cost = [0, *itertools.accumulate(map(len, options))], 1 + len(pairs) // PAIRS_PER_UNIT
    users: list[Counter[frozenset[int]]] = [Counter(), Counter()]
    for number, pair in enumerate(pairs):
        work.spend(cost)
        for side in HISTORY, TEST:
            users[side][pair[side]] |= 1 << number

    @functools.cache
    def meeting(side: int, states: frozenset[int]) -> int:
        """The pairs in which that side has one of these states."""
        work.spend(len(users[side]) * cost)
        met = (bits for support, bits in users[side].items() if not support.isdisjoint(states))
        return functools.reduce(operator.or_, met, 0)

    best: tuple[Pair, ...] = ()
    stack = [(0, best, 0)]
    for _ in range(MOST_CHOICES):
        if not stack:
            break
        place, chosen, clashing = stack.pop()
        best = max(best, chosen, key=len)
        if len(chosen) + len(options) - place > max(len(best), to_beat):
            work.spend(len(options[place]) * cost)
            stack.append((place + 1, chosen, clashing))
            own = clashing >> firsts[place] & (1 << len(options[place])) - 1
            for bit, (history, test) in reversed(list(enumerate(options[place]))):
                if not own >> bit & 1:
                    clashes = meeting(TEST, history) & meeting(HISTORY, test)
                    stack.append((place + 1, (*chosen, (history, test)), clashing | clashes))
    return best


def fooling_set(model: Transducer, to_beat: int, work: Work) -> LowerBound | None:
    """Possible pairs of history and test such that, of any two, one's history rules out the other's test.

    No state can then serve two of the pairs.
    """
    histories, tests = _supports(model._graph, work), _supports(model._graph.transposed(), work)
    smallest = zip(*(_first_holders(sets, len(model.states)) for sets in (histories, tests)), strict=True)
    options = sorted(filter(None, (list(itertools.product(*sides)) for sides in smallest)), key=len)
    best = _most_that_fit(options, to_beat, work)
    if len(best) <= to_beat:
        return None
    before, after = [model._word(histories[h]) for h, _ in best], [model._word(reversed(tests[t])) for _, t in best]
    shown = "; ".join(f"{layout.inline(h)} then {layout.inline(t)}" for h, t in zip(before[:6], after, strict=False))
    reason = f"no state can serve two of these histories with their futures: {shown}{'; ...' * (len(best) > 6)}"
    return _bound(len(best), "fooling-set", reason, before, after)


def refuted_factorisation(model: Transducer, size: int, work: Work) -> LowerBound | None:
    """A block of the Hankel matrix that z3 finds to be no sum of `size` non-negative products."""
    if size > LARGEST_FACTORISATION:
        return None
    forward, backward = (list(_supports(graph, work).values()) for graph in (model._graph, model._graph.transposed()))
    for extra in (1, 2):
        histories = [model._word(word) for word in forward[: size + extra]]
        tests = [model._word(reversed(word)) for word in backward[: size + extra]]
        names = [[[f"{side}{i}_{k}" for k in range(size)] for i in range(size + extra)] for side in "ht"]
        left, right = ([list(map(RationalFunction.parameter, row)) for row in side] for side in names)
        clauses: list[Clause] = [[(x, ">=")] for row in left + right for x in row]
        for (i, history), (j, test) in itertools.product(enumerate(histories), enumerate(tests)):
            products = (x * z for x, z in zip(left[i], right[j], strict=True))
            clauses.append([(total(products) - model._weight_of(history + test), "==")])
        with contextlib.suppress(UndecidedError):
            if (
                solve(
                    [name for side in names for row in side for name in row], clauses, effort=10, prefer_rational=False
                )
                is None
            ):
                reason = f"{len(histories)} histories and {len(tests)} tests need more than {size}, on z3's word alone"
                return _bound(size + 1, "factorisation", reason, histories, tests)
    return None
