"""The transducer of an agent's beliefs, and the ε-transducer, in which those that predict alike merge."""

from __future__ import annotations

import copyreg
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, Literal, cast

from exactvat.certificate.format import Certificate, Proof, mixtures_proof, written_pattern
from exactvat.errors import UndecidedError
from exactvat.exact.graphs.directions import Stepper
from exactvat.exact.graphs.graph import Graph, Vector
from exactvat.exact.graphs.orbits import Orbit
from exactvat.exact.linear.closure import Mixtures
from exactvat.exact.linear.spans import restated
from exactvat.exact.numbers.weights import ONE, Number, Point, Weight, identity, substituted, to_number
from exactvat.exact.parametric.loci import differences
from exactvat.exact.work import DEFAULT_LIMIT, OutOfWorkError, Work
from exactvat.model.base import Model
from exactvat.model.names import Pattern, Word
from exactvat.model.transducer import Transducer, with_states
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.asking import attributes, exception_facts, refuse_unused
from exactvat.theory.core.decision import Result, limited, out_of_work
from exactvat.theory.core.models_asked import Subject
from exactvat.theory.core.parameter_sets import ParameterSet, exceptions, exceptions_note, minor
from exactvat.theory.inference.filtering import Filtering, law_of
from exactvat.theory.inference.infinite_beliefs import Pump, PumpSearch
from exactvat.theory.inference.signed_beliefs import SignedOrbit, SignedPumpSearch
from exactvat.theory.minimal.linear import dependencies
from exactvat.theory.minimal.quotients import splits_apart
from exactvat.wording import counted, option, option_name, whole_number, written_point

MAX_STATES = 100_000
MOST_SHOWN = 20
MOST_BELIEFS_SHOWN = 30
PLOT_DEPTH = 6

# The results here keep their orbit, whose stepper has a cache that cannot be pickled.
copyreg.pickle(Stepper, lambda stepper: (Stepper, (stepper.graph, stepper.work, stepper.entry_cost)))


@dataclass(frozen=True)
class Pumping:
    """After `history`, repeats of `loop` lead to ever new beliefs."""

    history: Word
    loop: Word
    point: dict[str, Fraction]


@dataclass(frozen=True, eq=False)
class BeliefModel(Result):
    """A belief transducer or ε-transducer, or the proof that it is infinite. It is true unless that is unknown."""

    outcome: Literal["finite", "infinite", "unknown"]
    witness: Pumping | None = None
    reason: str | None = None
    """Why the outcome is unknown."""
    _search: _Search = field(kw_only=True, repr=False)

    def _why_unknown(self) -> str | None:
        return self.reason

    @property
    def subject(self) -> Subject[Model]:
        return self._search.subject

    @property
    def original(self) -> Model:
        return self.subject.model

    @cached_property
    def model(self) -> Transducer | None:
        """If finite: a unifilar transducer that is equivalent to the original, with the states "b0", "b1", ..."""
        if self.outcome != "finite":
            return None
        names = [f"b{i}" for i in range(len(self._search.orbit))]
        built = Transducer._from_parts(self.original._parts_for(self._search.orbit.as_graph(), names))
        return built._made_from(self.original, "ε" if self._search.merged else "beliefs")

    @property
    def states(self) -> int | Literal["infinite"] | None:
        return len(self._search.orbit) if self.outcome == "finite" else "infinite" if self.witness else None

    @cached_property
    def histories(self) -> dict[str, Word]:
        """A shortest history that leads to each state of `model`."""
        orbit = self._search.orbit if self.outcome == "finite" else None
        return {f"b{i}": self.original._word(orbit.word(i)) for i in range(len(orbit))} if orbit else {}

    def belief(self, state: str) -> dict[str, Number]:
        """The law of the original's state after the history of this state of `model`."""
        return law_of(self.original, self.original._vector_after(self.histories[state]))

    @cached_property
    def certificate(self) -> Certificate:
        return self._search.certificate(self.model)

    def _facts(self) -> dict[str, Any]:
        beliefs = {state: self.belief(state) for state in self.histories}
        own = attributes(self, "outcome", "states", "witness", "reason", "histories")
        return own | {"beliefs": beliefs} | exception_facts(self.exceptions)

    def __str__(self) -> str:
        subject, merged = self.subject, self._search.merged
        label, things = subject.labels[0], "ε-state" if merged else "belief"
        if witness := self.witness:
            there = f" when {written_point(witness.point)}" if witness.point else ""
            there += ", if its values are probabilities" * self.original._signed
            headline = f"Infinite: {label} has infinitely many {things}s{there}"
            body = [f"After the history {layout.inline(witness.history)}, repeat {layout.inline(witness.loop)}."]
            body += [f"The {'predictions' if merged else 'beliefs'} never settle."]
        elif self.outcome == "finite":
            orbit, model = self._search.orbit, self.original
            headline = f"Finite: {label} has {counted(len(orbit), things)}"
            words = (model._word(orbit.word(i)) for i in range(min(len(orbit), MOST_SHOWN)))
            rows = [
                (f"b{i}", layout.inline(word), layout.distribution(law_of(model, model._vector_after(word))))
                for i, word in enumerate(words)
            ]
            rows += [("...", "", "")] * (len(orbit) > MOST_SHOWN)
            body = list(layout.table([("state", "first reached by", "belief"), *rows]))
        else:
            headline, body = (
                f"Unknown: it is not decided whether {label} has finitely many {things}s",
                [f"Reason: {self.reason}."],
            )
        notes = exceptions_note(f"{things}s", self.exceptions)
        return layout.report(headline, caveats.qualifiers(subject), body, notes)

    def exceptions(self, limit: int = DEFAULT_LIMIT) -> ParameterSet | None:
        """If finite and with parameters: the only values at which there can be fewer states."""
        with limited(limit) as work:
            measure = partial(_measure, self._search.merged)
            return exceptions(self.original, measure, work) if self.outcome == "finite" else None


def belief_transducer(model: Model, *, max_states: int = MAX_STATES, limit: int = DEFAULT_LIMIT) -> BeliefModel:
    """The transducer whose states are an agent's Bayesian beliefs about the model's state.

    The outcome is finite, infinite with a witness, or unknown.

    Args:
        model: A transducer, ordinary or generalised.
        max_states: States to build before the outcome is unknown.
        limit: Units of work before the outcome is unknown.

    Cost: one pass over the transitions for each belief, and there may be infinitely many.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Definition 7.

    >>> from exactvat import zoo
    >>> belief_transducer(zoo.deck(1, 1)).states
    3
    >>> belief_transducer(zoo.tiger()).witness.loop
    (('listen', 'hearL'),)
    """
    return _Search(model, merged=False, limit=limit).run(max_states)


def epsilon_transducer(model: Model, *, max_states: int = MAX_STATES, limit: int = DEFAULT_LIMIT) -> BeliefModel:
    """The smallest predictive model: a state for each distinct law of the future, transient ones included.

    Beliefs merge when they predict alike, which can happen even if no two states are bisimilar. Outcomes are as for
    `belief_transducer`.

    Args:
        model: A transducer, ordinary or generalised.
        max_states: States to build before the outcome is unknown.
        limit: Units of work before the outcome is unknown.

    Cost: one elimination over the states, and then as `belief_transducer`.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Proposition 4 and Corollary 2.

    >>> from exactvat import zoo
    >>> epsilon_transducer(zoo.deck(2, 2)).states
    11
    """
    return _Search(model, merged=True, limit=limit).run(max_states)


def beliefs_to_depth(model: Model, depth: int, *, limit: int = DEFAULT_LIMIT) -> Beliefs:
    """The distinct beliefs after histories of at most `depth` steps, nearest first.

    Args:
        model: A transducer, ordinary or generalised.
        depth: The most steps of a history. A reset is one of them.
        limit: Units of work before it raises `UndecidedError`.

    Cost: one pass over the transitions for each belief; their number may be exponential in the depth.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Definition 7.

    >>> from exactvat import zoo
    >>> beliefs = beliefs_to_depth(zoo.tiger(), 2)
    >>> len(beliefs), beliefs[1]
    (5, {'L': Fraction(17, 20), 'R': Fraction(3, 20)})
    """
    whole_number("depth", depth)
    with limited(limit) as work:
        orbit = _orbit(with_states(model, "beliefs"), model._graph, work)
        for _ in range(depth):
            if orbit.complete:
                break
            orbit.expand_layer()
    return Beliefs(model, orbit, depth)


def _orbit(model: Model, graph: Graph, work: Work) -> Orbit:
    return SignedOrbit(model, graph, work) if model._signed else Orbit(graph, work)


def asked(
    model: Model,
    *,
    history: Pattern | None = None,
    depth: int | None = None,
    plot: str | None = None,
    max_states: int = MAX_STATES,
    limit: int = DEFAULT_LIMIT,
    **files: str,
) -> Result:
    """The question `beliefs`, in each of its three forms."""
    if history is not None:
        refuse_unused(f"with {option_name('history')}", **files, depth=depth, plot=plot)
        return Filtering(model, history)
    if depth is None and plot is None:
        return belief_transducer(model, max_states=max_states, limit=limit)
    refuse_unused(f"with {option_name('depth')} or {option_name('plot')}", **files)
    found = beliefs_to_depth(model, PLOT_DEPTH if depth is None else depth, limit=limit)
    found._is_plotted = plot is not None
    return found


class Beliefs(Result, Sequence[dict[str, Number]]):
    """Each is a law over the model's states, without its zeros. A generalised transducer's has signs."""

    _is_plotted = False
    """Then the picture stands in for the list."""

    def __init__(self, model: Model, orbit: Orbit, depth: int) -> None:
        self.model, self.orbit, self.depth = model, orbit, depth

    def __len__(self) -> int:
        return len(self.orbit)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        return law_of(self.model, self.orbit.vector(index))

    @property
    def depths(self) -> list[int]:
        """The length of the shortest history of each."""
        depths = [0]
        for parent, _ in self.orbit.parents[1:]:
            depths.append(depths[parent] + 1)
        return depths

    def history(self, index: int) -> Word:
        return self.model._word(self.orbit.word(range(len(self))[index]))

    def _facts(self) -> dict[str, Any]:
        return {"depth": self.depth, "count": len(self), "beliefs": list(self)}

    def __str__(self) -> str:
        subject, shown = Subject.of(self.model), self[:MOST_BELIEFS_SHOWN]
        rows = [(layout.inline(self.history(i)), layout.distribution(law)) for i, law in enumerate(shown)]
        rows += [("...", layout.the_rest())] * (len(self) > len(rows))
        steps = caveats.steps_covered(subject, self.depth)
        headline = f"{subject.labels[0]} has {counted(len(self), 'belief')} within {steps}"
        body = [] if self._is_plotted else layout.table([("first reached by", "belief"), *rows])
        return layout.report(headline, caveats.qualifiers(subject), body)


class _Search:
    def __init__(self, model: Model, merged: bool, limit: int) -> None:
        whole_number("limit", limit)
        self.subject, self.merged, self.limit = Subject.of(with_states(model, "beliefs")), merged, limit
        self.work, self.kernel = Work(limit), Mixtures()
        self.pumped: tuple[Pump, Point] | None = None

    def run(self, max_states: int) -> BeliefModel:
        whole_number("max_states", max_states)
        try:
            return self._explore(max_states)
        except OutOfWorkError:
            return BeliefModel("unknown", reason=out_of_work(self.limit), _search=self)

    def _explore(self, max_states: int) -> BeliefModel:
        model, graph, tests = self.subject.model, self.subject.model._graph, None
        if self.merged:
            graph, self.kernel, tests = merging(graph, self.work)
        self.orbit = orbit = _orbit(model, graph, self.work)
        searches: list[tuple[PumpSearch | SignedPumpSearch, Point]]
        if model._signed:
            searches = [(SignedPumpSearch(graph if self.merged else merging(graph, self.work)[0]), {})]
        else:
            points = self.subject.points()[:3]  # one may be special
            searches = [(PumpSearch(model._graph.at(point), tests, self.work), point) for point in points]
        tried, checkpoint, resume = 1, 4, self.work.left
        while not orbit.complete:
            orbit.expand()
            count = len(orbit)
            if (count >= checkpoint and self.work.left <= resume) or count > max_states:
                # A few of the oldest untried beliefs give short witnesses; the newest have the most loops in them.
                numbers = [*range(tried, tried := min(tried + 2 * checkpoint.bit_length(), count)), count - 1]
                allowance, before = 200 * (graph.edge_count + count + 5000), self.work.left
                for search, point in searches:
                    pump = self.work.attempt(allowance, partial(search.attempt, map(orbit.word, numbers)))
                    if pump is None and isinstance(search, PumpSearch):  # a long history has too many cuts to try
                        pump = self.work.attempt(
                            allowance, partial(search.among_returns, orbit, count // 2, len(numbers))
                        )
                    if pump:
                        self.pumped, values = (pump, point), {name: to_number(x) for name, x in point.items()}
                        witness = Pumping(model._word(pump.history), model._word(pump.loop), values)
                        return BeliefModel("infinite", witness=witness, _search=self)
                # Listing gets as much work as the search for a loop took, or a finite case would be mostly that search.
                checkpoint, resume = 2 * count, self.work.left - (before - self.work.left)
            if count > max_states:
                reason = f"there are more than {max_states:,}, and no loop was found that proves them infinitely many"
                return BeliefModel(
                    "unknown", reason=f"{reason}; raise the limit with {option('max_states')}", _search=self
                )
        return BeliefModel("finite", _search=self)

    def certificate(self, built: Transducer | None) -> Certificate:
        subject, model = self.subject, self.subject.model
        name = "epsilon" if self.merged else "beliefs"
        if model._signed:
            raise UndecidedError("the checker has no rule for the beliefs of a generalised transducer")
        if self.pumped:
            pump, point = self.pumped
            words = {"history": pump.history, "loop": pump.loop} | ({} if pump.test is None else {"test": pump.test})
            proof: Proof = {key: written_pattern(model._word(word)) for key, word in words.items()}
            proof |= {"period": pump.period, "prime": pump.prime} | (
                {} if pump.state is None else {"state": pump.state}
            )
            return subject.certificate(f"infinite-{name}", point, proof)
        if built is None:
            raise UndecidedError("an unknown outcome has no certificate")
        own = {len(model.states) + i: self.orbit.vector(i) for i in range(len(self.orbit))}
        proof = mixtures_proof(self.kernel | own, int)
        if self.merged:
            point, splits = splits_apart(cast(Subject[Transducer], subject), built)
            return subject.certificate(name, point, proof | splits, built)
        for instance in Subject.of(model, built).instances():
            reachable = instance.models[1]._graph.reachable_part()[0]
            if _distinct_at(own.values(), instance.point) == reachable.size == len(own):
                return subject.certificate(name, instance.point, proof, built)
        raise UndecidedError("no admissible values of the parameters were found that keep all the beliefs apart")


def merging(graph: Graph, work: Work) -> tuple[Graph, Mixtures, list[list[int]]]:
    """With dependent states written in terms of the others, beliefs that predict alike are equal vectors."""
    kernel, tests = dependencies(graph, work)
    if kernel:
        kept: Mixtures = {state: {state: ONE} for state in range(graph.size) if state not in kernel}
        graph = restated(graph, [kept.get(state, {}) for state in range(graph.size)], kept | kernel, work)
    return graph, kernel, tests


def _measure(merged: bool, graph: Graph, work: Work) -> tuple[int, Iterable[Weight]]:
    """There are fewer where a history becomes impossible, two beliefs meet, or more states become dependent."""
    critical: list[Iterable[Weight]] = []
    if merged:
        graph, _, tests = merging(graph, work)
        critical.append(minor(graph.transposed(), [test[::-1] for test in tests], work))
    orbit = Orbit(graph, work)
    while not orbit.complete:
        orbit.expand()
    machine = orbit.as_graph()
    critical.append(
        p for i, (s, letter) in enumerate(orbit.parents) for *edge, p in machine.row(s) if edge == [letter, i]
    )
    return len(orbit), itertools.chain(*critical, differences(list(map(orbit.vector, range(len(orbit)))), work))


def _distinct_at(vectors: Iterable[Vector], point: Point) -> int:
    try:
        values = ({state: substituted(x, point) for state, x in vector.items()} for vector in vectors)
        return len({frozenset((state, identity(x)) for state, x in vector.items() if x) for vector in values})
    except ZeroDivisionError:
        return 0
