"""Reversibility: whether the step before a state can be inferred from that state and the last action alone.

A model is reversible at time t when all words of t actions give state laws that are proportional on each set of states
that one action can lead to one state. No word of actions is ever enumerated.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import TypeAlias

from exactvat.certificate.format import Proof, mixtures_proof
from exactvat.errors import quoted
from exactvat.exact.graphs.derived import EDGE_COST, Branch, Label, NonZero, System
from exactvat.exact.graphs.graph import Graph, Vector
from exactvat.exact.graphs.walks import EMPTY, Walks
from exactvat.exact.numbers.weights import ONE, ZERO, Weight, to_number, total
from exactvat.exact.parametric.loci import vanishing
from exactvat.exact.work import DEFAULT_LIMIT, Work
from exactvat.model.base import Model
from exactvat.model.transducer import Transducer, ordinary
from exactvat.theory.classes.kernel_classes import action_dependence
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.decision import Decision, Finding
from exactvat.theory.core.models_asked import Subject
from exactvat.theory.core.parameter_sets import Criterion
from exactvat.wording import whole_number

Node: TypeAlias = tuple[int, int]
"""The time of a reverse kernel (always 0 if there is one for all times), and a state."""

_SINK = (-1, -1)
_MOVE, _TEST = range(2)


@dataclass(frozen=True)
class Memory:
    """After either word of actions and then `action`, the model can be in `state`.

    Given that it is, it came from `origin` with probability `left` after one word and `right` after the other.
    """

    left_actions: tuple[str, ...]
    right_actions: tuple[str, ...]
    action: str
    state: str
    origin: str
    left: Fraction
    right: Fraction
    point: dict[str, Fraction]


@dataclass(frozen=True, kw_only=True, eq=False)
class Reversibility(Decision[Memory]):
    """Whether a model can be run backwards."""

    horizon: int | None = field(repr=False)
    one_kernel: bool = field(repr=False)

    @property
    def first_failure(self) -> int | None:
        """The least horizon at which the claim fails."""
        return None if self.witness is None else max(len(self.witness.left_actions), len(self.witness.right_actions))

    def _scope(self) -> str:
        kernel = " with one kernel" if self.one_kernel else ""
        return kernel if self.horizon is None else f"{kernel} through {self.step(self.horizon)}"

    def step(self, time: int) -> str:
        """Time counts from 0 here, so say how many steps that makes."""
        return f"step {time} (that is, {caveats.steps_covered(self.subject, time + 1)})"

    def question(self) -> str:
        return f"{self.subject.labels[0]} is reversible{self._scope()}"

    def explanation(self) -> tuple[str, Iterable[str]]:
        label, witness = self.subject.labels[0], self.witness
        if witness is None:
            meaning = "Where a step came from depends only on its action" + (
                " and" if self.one_kernel else ", its time and"
            )
            return f"Reversible{self._scope()}: {label} can be run backwards", [f"{meaning} the state that it led to."]
        pasts = (
            layout.inline(tuple((a, None) for a in word)) for word in (witness.left_actions, witness.right_actions)
        )
        return f"Not reversible{self._scope()}: {label} first fails at {self.step(self.first_failure or 0)}", [
            "",
            f"Action {quoted(witness.action)} has just led to state {quoted(witness.state)}.",
            f"The probability that it came from {quoted(witness.origin)} depends on the actions before:",
            *layout.probabilities(zip(pasts, (witness.left, witness.right), strict=True)),
        ]


def reversible(
    model: Model, *, horizon: int | None = None, one_kernel: bool = False, limit: int = DEFAULT_LIMIT
) -> Reversibility:
    """Decide whether the step before a state can be inferred from that state and the last action alone.

    Args:
        model: Any ordinary transducer. A reset is left out, so step 0 is the one after it.
        horizon: Ask only about the steps 0 to `horizon`, which are `horizon + 1` steps.
        one_kernel: Ask for one reverse kernel for all the steps, and not one for each.
        limit: Units of work before the verdict is unknown.

    Cost: about one equivalence check. With neither option it can be on the model's square, as failure can come that
        late.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Definition 8 and Theorem 4.

    >>> from exactvat import zoo
    >>> reversible(zoo.delay()).first_failure
    1
    >>> bool(reversible(zoo.golden_mean())), bool(reversible(zoo.golden_mean(), one_kernel=True))
    (True, False)
    """
    if horizon is not None:
        whole_number("horizon", horizon)
    claim = "one-kernel-" * one_kernel + "reversible" + "-through" * (horizon is not None)
    context: Proof = {} if horizon is None else {"horizon": int(horizon)}

    def attempt(subject: Subject[Transducer], work: Work) -> Finding[Memory]:
        found = _search(subject, horizon, one_kernel, work)
        return replace(found, proof=lambda: context | found.proof())

    subject = Subject.of(ordinary(model, "reversibility").without_first_observation())
    criterion = partial(_criterion, horizon, one_kernel)
    return Reversibility.of(claim, subject, attempt, limit, horizon=horizon, one_kernel=one_kernel, criterion=criterion)


def _criterion(horizon: int | None, one_kernel: bool, subject: Subject[Transducer], work: Work) -> Criterion:
    graph = _square_system(subject.model._moves, horizon, one_kernel).unfolded(work)[0]
    method: Proof = {"method": "square"} if horizon is None else {"horizon": int(horizon), "method": "clocked-square"}
    return Criterion(vanishing(graph, work), lambda cases: method | {"mixtures": None})


def _search(subject: Subject[Transducer], horizon: int | None, one_kernel: bool, work: Work) -> Finding[Memory]:
    """The cheap sufficient conditions first, then ever longer horizons, and the square only if those settle nothing."""
    walks = Walks(subject.model._moves, work)

    def through(time: int | None, shared: bool = one_kernel) -> Finding[Memory]:
        return Ratios(subject, walks, time, shared).attempt()

    def earliest(found: Finding[Memory]) -> Finding[Memory]:
        while found.witness and found.length > 1 and (earlier := through(found.length - 1)).witness:
            found = earlier
        return found

    found = through(None, shared=True)
    if found.witness is None:
        return found
    if one_kernel:
        return earliest(found if horizon is None or found.length <= horizon else through(horizon))
    if action_dependence(subject.model) is None:
        return Finding(lambda: {"method": "action-agnostic"})
    time, squared = 1, False
    while True:
        found = through(time := time if horizon is None else min(time, horizon))
        if found.witness or time == horizon:
            return earliest(found)
        if time >= len(subject.model.states) and not squared:
            found, squared = _square(subject, walks), True
            if horizon is None or found.witness is None or found.length <= horizon:
                return earliest(found)
        time *= 2


class Ratios:
    """If reverse kernels exist, states that share a successor always have their probabilities in the same ratios.

    So read those ratios off one word of actions, and prove that every other word keeps them.
    """

    def __init__(self, subject: Subject[Transducer], walks: Walks, horizon: int | None, shared: bool) -> None:
        self.subject, self.walks, self.moves, self.horizon, self.shared = subject, walks, walks.graph, horizon, shared
        self.walk: dict[Node, int] = {}
        """A word under which each node is possible."""
        for time, state, walk in self._possible():
            self.walk.setdefault((0 if shared else time, state), walk)
        groups: defaultdict[tuple[int, int, int], list[int]] = defaultdict(list)
        for kernel, state in self.walk:
            for action, target, _ in self.moves.row(state):
                groups[kernel, action, target].append(state)
        self.groups = {key: states for key, states in groups.items() if len(states) > 1}
        self.anchor = self._anchors()

    def _possible(self) -> Iterator[tuple[int, int, int]]:
        if self.horizon is None:
            yield from ((0, state, walk) for state, walk in self.walks.reaching().items())
            return
        layer = dict.fromkeys(self.moves.start_vector(), EMPTY)
        for time in range(self.horizon + 1):
            following: dict[int, int] = {}
            for state, walk in layer.items():
                yield time, state, walk
                self.walks.work.spend(EDGE_COST * len(self.moves.row(state)))
                for action, target, _ in self.moves.row(state):
                    if target not in following:
                        following[target] = self.walks.extended(walk, [action])
            layer = following

    def _anchors(self) -> dict[Node, Node]:
        """For each node, the first of those that a chain of shared successors links it to."""
        anchor: dict[Node, Node] = {}
        unvisited = dict(self.groups)
        for first in self.walk:
            for kernel, state in (queue := [first]):
                if (kernel, state) not in anchor:
                    anchor[kernel, state] = first
                    for action, target, _ in self.moves.row(state):
                        queue += [(kernel, other) for other in unvisited.pop((kernel, action, target), ())]
        return anchor

    def _law(self, node: Node) -> Vector:
        return self.walks.vector(self.walk[self.anchor[node]])

    def ratio(self, node: Node) -> Weight:
        """The probability of this node over that of its anchor."""
        anchor = self.anchor[node]
        return ONE if anchor == node else self._law(node)[node[1]] / self._law(node)[anchor[1]]

    def attempt(self) -> Finding[Memory]:
        for (kernel, action, target), states in self.groups.items():
            law, walk = self._law((kernel, states[0])), self.walk[self.anchor[kernel, states[0]]]
            missed = [state for state in states if state not in law]
            if 0 < len(missed) < len(states):
                return _failure(self.subject, self.walks, (walk, self.walk[kernel, missed[0]]), action, target)
        linked = [(node, anchor, self.ratio(node)) for node, anchor in self.anchor.items() if anchor != node]
        tests: defaultdict[Node, list[Branch]] = defaultdict(list)
        for node, anchor, ratio in linked:
            tests[node].append(((_TEST, *node), _SINK, ONE))
            tests[anchor].append(((_TEST, *node), _SINK, -ratio))

        def row(label: Label) -> Iterator[Branch]:
            time, state = label
            if label != _SINK:
                yield from tests.get((0 if self.shared else time, state), ())
                for action, target, weight in self.moves.row(state) if time != self.horizon else ():
                    yield (_MOVE, action), (0 if self.horizon is None else time + 1, target), weight

        start: dict[Label, Weight] = {(0, state): mass for state, mass in self.moves.start_vector().items()}
        outcome = System(start, row, lambda label: ONE if label == _SINK else ZERO).decide(self.walks.work)
        if isinstance(outcome, NonZero):
            anchor = self.anchor[outcome.word[-1][1], outcome.word[-1][2]]
            words = self.walk[anchor], self.walks.extended(EMPTY, (action for _, action in outcome.word[:-1]))
            linked_groups = {key[1:]: x for key, x in self.groups.items() if self.anchor[key[0], x[0]] == anchor}
            return _failure(self.subject, self.walks, words, *_skewed(self.walks, words, linked_groups))
        method = "ratios" if self.horizon is None else "shared-ratios" if self.shared else "timed-ratios"
        return Finding(
            lambda: {
                "method": method,
                "ratios": [[*node, anchor[1], str(ratio)] for node, anchor, ratio in linked],
                **mixtures_proof(outcome.mixtures()),
            }
        )


def _square_system(moves: Graph, horizon: int | None, one_kernel: bool) -> System:
    """Run two words of actions side by side, in step unless for one kernel, and test each minor that must vanish.

    A state is both times and both states. A minor counts times the two moves that make it matter, so that the system
    vanishes at exactly those values of any parameters at which the model is reversible.
    """

    def advanced(time: int, state: int) -> list[tuple[int, Label, Weight]]:
        following = 0 if horizon is None else time + 1
        return [] if time == horizon else [(a, (following, target), p) for a, target, p in moves.row(state)]

    def row(label: Label) -> Iterator[Branch]:
        if label == _SINK:
            return
        left, right, i, j = advanced(*label[:2]), advanced(*label[2:]), label[1], label[3]
        if one_kernel:
            yield from (((_MOVE, a, -1), (*first, *label[2:]), x) for a, first, x in left)
            yield from (((_MOVE, -1, b), (*label[:2], *second), z) for b, second, z in right)
        else:
            yield from (((_MOVE, a, b), (*k, *m), x * z) for (a, k, x), (b, m, z) in itertools.product(left, right))
        theirs = {(a, target): p for a, target, p in moves.row(j)} if i != j else {}
        for a, target, p in moves.row(i):
            if q := theirs.get((a, target)):
                yield (_TEST, a, target, min(i, j), max(i, j)), _SINK, p * q if i < j else -p * q

    masses = moves.start_vector().items()
    start: dict[Label, Weight] = {(0, i, 0, j): x * z for (i, x), (j, z) in itertools.product(masses, masses)}
    return System(start, row, lambda label: ONE if label == _SINK else ZERO)


def _square(subject: Subject[Transducer], walks: Walks) -> Finding[Memory]:
    outcome = _square_system(walks.graph, None, one_kernel=False).decide(walks.work)
    if not isinstance(outcome, NonZero):
        return Finding(lambda: {"method": "square", **mixtures_proof(outcome.mixtures())})
    left, right = (walks.extended(EMPTY, (letter[side] for letter in outcome.word[:-1])) for side in (1, 2))
    return _failure(subject, walks, (left, right), *outcome.word[-1][1:3])


def _skewed(walks: Walks, words: tuple[int, int], groups: dict[tuple[int, int], list[int]]) -> tuple[int, int]:
    """A group on which two laws are not proportional. The first law has no zero there."""
    x, z = map(walks.vector, words)
    return next(
        key
        for key, (first, *others) in groups.items()
        if any(x[first] * z.get(state, ZERO) != x[state] * z.get(first, ZERO) for state in others)
    )


def _failure(
    subject: Subject[Transducer], walks: Walks, words: tuple[int, int], action: int, target: int
) -> Finding[Memory]:
    model = subject.model
    left, right = (tuple(model.actions[a] for a in walks.word(word)) for word in words)

    def origins(word: int) -> Vector:
        arrivals = {s: walks.graph.after({s: x}, [action]).get(target, ZERO) for s, x in walks.vector(word).items()}
        whole = total(arrivals.values())
        return {state: x / whole for state, x in arrivals.items()}

    def witness() -> Memory:
        x, z = map(origins, words)
        origin = min(state for state in {*x, *z} if x.get(state, ZERO) != z.get(state, ZERO))
        step = model.actions[action], model.states[target], model.states[origin]
        return Memory(
            left, right, *step, to_number(x.get(origin, ZERO)), to_number(z.get(origin, ZERO)), subject.public_point
        )

    proof = {"left": list(left), "right": list(right), "action": model.actions[action], "state": target}
    return Finding(lambda: proof, witness, max(len(left), len(right)))
