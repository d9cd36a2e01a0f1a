"""The entropy rate, statistical complexity and excess entropy of a process, and its entropies by length."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

from exactvat.errors import InputError, located
from exactvat.exact.numbers.weights import ONE, Number, Weight, to_fraction
from exactvat.exact.work import DISTANCE_LIMIT, OutOfWorkError, Work
from exactvat.model.base import Model
from exactvat.model.building.python_numbers import to_constant
from exactvat.model.names import unknown_name
from exactvat.model.transducer import Transducer
from exactvat.model.world.base import World
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.asking import attributes
from exactvat.theory.core.decision import Result, Verdict, limited
from exactvat.theory.core.models_asked import Subject
from exactvat.theory.inference.beliefs import MAX_STATES
from exactvat.theory.inference.filtering import Law, law_of
from exactvat.theory.measures.bits import Bits, entropy, weighted_sum
from exactvat.theory.measures.blocks import Bounds, Layers
from exactvat.theory.measures.causal_states import CausalStates, causal_states
from exactvat.theory.measures.chains import Chain, RecurrentClass, long_run_law, recurrent_classes
from exactvat.theory.measures.complexity import Renewal
from exactvat.theory.measures.recurrent import as_transducer, ergodic_parts, side_by_side
from exactvat.theory.measures.stationary import process_of
from exactvat.wording import current_caller, option, option_name, whole_number

MEASURES = "entropy_rate", "statistical_complexity", "excess_entropy"


def _rate_of(unifilar: Chain) -> Bits:
    return entropy((unifilar.law[state], [edge[2] for edge in row]) for state, row in enumerate(unifilar.rows))


class _Ergodic:
    """The measures of one recurrent class. Each search, and each narrowing of bounds, has a part of the limit."""

    def __init__(self, chain: Chain, within: Fraction, limit: int) -> None:
        self.given, self.within, self.limit = chain, within, limit

    @cached_property
    def chain(self) -> Chain:
        return self.given.quotient()

    def _search(self, chain: Chain) -> CausalStates:
        with contextlib.suppress(OutOfWorkError):
            return causal_states(chain, max(MAX_STATES, len(chain.rows)), Work(self.limit // 8))
        return CausalStates("unknown")

    @cached_property
    def forward(self) -> CausalStates:
        return self._search(self.chain)

    @cached_property
    def _machine(self) -> Chain | None:
        """The entropy rate and the excess entropy are the same backwards, so either direction's ε-machine serves."""
        return self.forward.machine or self._search(self.chain.reversed()).machine

    def _narrowed(self, bounds: Bounds | Renewal, read: Callable[[Any], Bits]) -> Bits:
        with contextlib.suppress(OutOfWorkError):
            while read(bounds).upper - read(bounds).lower > self.within:
                bounds.narrow()
        return read(bounds)

    @cached_property
    def _bounds(self) -> Bounds:
        rate = self.entropy_rate if self._machine else None
        return Bounds(self._machine or self.chain, rate, Work(self.limit // 2))

    @cached_property
    def entropy_rate(self) -> Bits:
        if (machine := self.given if self.given.unifilar else self._machine) is None:
            return self._narrowed(self._bounds, lambda bounds: bounds.rate)
        return _rate_of(machine)

    @cached_property
    def excess_entropy(self) -> Bits:
        # No two causal states share a past. So the other direction's causal states are exactly the beliefs about them.
        if self._machine and (other := self._search(self._machine.reversed())).machine and other.beliefs:
            unknown = entropy((other.machine.law[i], belief.values()) for i, belief in enumerate(other.beliefs))
            return weighted_sum([(1, entropy([(ONE, self._machine.law.values())])), (-1, unknown)])
        _ = self.entropy_rate  # first, so that no interval depends on the order of asking
        return self._narrowed(self._bounds, lambda bounds: bounds.excess)

    @cached_property
    def statistical_complexity(self) -> Bits:
        if machine := self.forward.machine:
            return entropy([(ONE, machine.law.values())])
        found = Bits(Fraction(0), math.inf)
        with contextlib.suppress(OutOfWorkError):
            if self.forward.revealing is not None:
                renewal = Renewal(self.chain, self.forward.revealing, Work(self.limit // 8))
                found = self._narrowed(renewal, lambda renewal: renewal.bounds)
        return Bits(max(found.lower, self.excess_entropy.lower), found.upper)


@dataclass(frozen=True, kw_only=True, eq=False)
class Measures(Result):
    """Each measure is in `Bits`, and is computed when it is first asked for. With a threshold, it has a verdict."""

    process: Transducer = field(repr=False)
    subject: Subject[Any] = field(repr=False)
    length: int
    measure: str
    at_least: Fraction | None
    at_most: Fraction | None
    within: Fraction = field(repr=False)
    limit: int = field(repr=False)
    is_test = False
    """Nothing is sampled. A suite asks, since there is no certificate."""

    @cached_property
    def _classes(self) -> list[RecurrentClass]:
        with limited(self.limit) as work:
            return recurrent_classes(self.process._graph, work)

    @property
    def stationary(self) -> Law:
        """The law that the process is started in, by state."""
        return law_of(self.process, long_run_law(self._classes))

    @cached_property
    def _parts(self) -> list[tuple[Weight, _Ergodic]]:
        with limited(self.limit) as work:
            parts = ergodic_parts(self._classes, work)
        return [(chance, _Ergodic(chain, self.within, self.limit // len(parts))) for chance, chain in parts]

    def _mean(self, measure: str, *more: Bits) -> Bits:
        return weighted_sum([*((p, getattr(part, measure)) for p, part in self._parts), *((1, x) for x in more)])

    @property
    def _of_the_part(self) -> Bits:
        """Which ergodic part a run is in shows in both its past and its future."""
        return entropy([(ONE, [chance for chance, _ in self._parts])])

    @cached_property
    def entropy_rate(self) -> Bits:
        """The entropy of the next output given an infinite past: the least loss of any predictor, in the long run."""
        if all(part.chain.unifilar for part in self._classes):  # then it does not matter which classes act alike
            return weighted_sum((part.chance, _rate_of(part.chain)) for part in self._classes)
        return self._mean("entropy_rate")

    @cached_property
    def statistical_complexity(self) -> Bits:
        """The entropy of the recurrent ε-states: the least memory of any predictor."""
        return self._mean("statistical_complexity", self._of_the_part)

    @cached_property
    def excess_entropy(self) -> Bits:
        """The mutual information between the past and the future."""
        return self._mean("excess_entropy", self._of_the_part)

    @property
    def causal_states(self) -> int | Literal["infinite"] | None:
        """How many recurrent ε-states there are, or None if that is unknown."""
        found = [part.forward for _, part in self._parts]
        if any(x.outcome == "infinite" for x in found):
            return "infinite"
        return sum(len(x.machine.rows) for x in found if x.machine) if all(x.machine for x in found) else None

    @cached_property
    def model(self) -> Transducer | None:
        """The recurrent ε-transducer, if it was found to be finite."""
        machines = [(chance, part.forward.machine) for chance, part in self._parts if part.forward.machine]
        return as_transducer(self.process, machines) if len(machines) == len(self._parts) else None

    @cached_property
    def conditional_entropies(self) -> list[Bits]:
        """For each L below `length`, the entropy of an output given the L before it. They are exact."""
        graph = side_by_side([(chance, part.chain) for chance, part in self._parts])
        with limited(self.limit) as work:
            layers = Layers(graph, [graph.start_vector()], work)
            return [layers.advance(last=step + 1 == self.length) for step in range(self.length)]

    @cached_property
    def block_entropies(self) -> list[Bits]:
        """For each L up to `length`, the entropy of L outputs in a row. They are exact."""
        blocks = [Bits.of({})]
        for step in self.conditional_entropies:
            blocks.append(weighted_sum([(1, blocks[-1]), (1, step)]))
        return blocks

    @property
    def verdict(self) -> Verdict | None:
        if self.at_least is None and self.at_most is None:
            return None
        found, least = getattr(self, self.measure), self.at_least or 0
        most = math.inf if self.at_most is None else self.at_most
        if found.upper < least or found.lower > most:
            return Verdict.FAILS
        return Verdict.HOLDS if least <= max(found.lower, 0) and found.upper <= most else Verdict.UNKNOWN

    @property
    def reason(self) -> str | None:
        """Why the verdict is unknown."""
        if self.verdict is not Verdict.UNKNOWN:
            return None
        return f"its bounds lie on both sides; they may narrow with {option('within')} and {option('limit')}"

    def _why_unknown(self) -> str | None:
        return self.reason

    def _holds(self) -> bool:
        return self.verdict is not Verdict.FAILS

    def _facts(self) -> dict[str, Any]:
        return attributes(self, "measure", "at_least") if self.verdict else {}

    def summary(self) -> str:
        return self._report([])

    def __str__(self) -> str:
        states = self.causal_states
        rows = [(name.replace("_", " "), str(getattr(self, name))) for name in MEASURES]
        rows += [("recurrent ε-states", f"{states:,}" if isinstance(states, int) else states or "unknown")]
        body = list(layout.table(rows))
        if self.length:
            pairs = enumerate(zip(self.block_entropies, self.conditional_entropies, strict=False))
            by_length = [(str(n), f"{float(block):.6f}", f"{float(step):.6f}") for n, (block, step) in pairs]
            body += ["", *layout.table([("L", "L outputs", "the next, given L"), *layout.shortened(by_length)])]
        return self._report(body)

    def _report(self, body: list[str]) -> str:
        world, *agent = self.subject.models
        label = Subject.of(world).labels[0]
        for model in agent:
            label += f" with the agent {name}" if (name := model.provenance.file or model.name) else " with its agent"
        headline = f"Measures of {label} from its stationary start, in bits"
        if verdict := self.verdict:
            ends = [f"at {word} {x}" for word, x in (("least", self.at_least), ("most", self.at_most)) if x is not None]
            claim = f"the {self.measure.replace('_', ' ')} of {label} is {' and '.join(ends)} bits"
            opening = {"holds": "Holds:", "fails": "Fails: it is false that", "unknown": "Unknown: it is open whether"}
            headline = f"{opening[verdict]} {claim} (not certified)"
            body = [f"Reason: {self.reason}."] * (verdict is Verdict.UNKNOWN) + body
        return layout.report(headline, caveats.qualifiers(self.subject), body)


def measures(
    model: Model,
    *,
    agent: Model | World | None = None,
    length: int = 0,
    within: Number = "1e-6",
    measure: str = "entropy_rate",
    at_least: Number | None = None,
    at_most: Number | None = None,
    limit: int = DISTANCE_LIMIT,
) -> Measures:
    """The entropy rate, statistical complexity and excess entropy of a process from its stationary start, in bits.

    They belong to the process, and not to the states that it is written with. Each is an exact sum of logarithms if
    the recurrent ε-states that it needs are found to be finitely many, and otherwise an interval that holds it.

    Args:
        model: A transducer without parameters, with one action unless `agent` is given.
        agent: A transducer that chooses the actions. The process is then `closed(model, agent)`.
        length: Also give the entropies of up to so many outputs.
        within: An interval is narrowed until it is no wider than this.
        measure, at_least, at_most: Give a verdict on whether that measure lies between these.
        limit: Units of work before it settles for wider intervals. If even the stationary law or the entropies by
            length need more, asking for them raises `UndecidedError`.

    Cost: that of `stationary` for the entropy rate of a unifilar model. Intervals are exponential in their digits.
    Reference: Ellison, Mahoney and Crutchfield (2009), Prediction, retrodiction, and the amount of information stored
    in the present.

    >>> from exactvat import zoo
    >>> result = measures(zoo.golden_mean())
    >>> result.entropy_rate.expression, str(result.excess_entropy)
    (2/3, 'log2(3) - 4/3 ~ 0.251629')
    """
    whole_number(option_name("length"), length)
    whole_number("limit", limit)
    if measure not in MEASURES:
        raise unknown_name("measure", measure, MEASURES)
    least, most = (None if x is None else _bits(name, x) for name, x in (("at_least", at_least), ("at_most", at_most)))
    if least is not None and most is not None and least > most:
        raise InputError(f"{option_name('at_least')} is above {option_name('at_most')}, so nothing lies between them")
    process = process_of(model, agent, "a measure")
    return Measures(
        process=process,
        subject=Subject.of(model, agent) if isinstance(agent, Model) else Subject.of(process),
        length=length,
        measure=measure,
        at_least=least,
        at_most=most,
        within=_bits("within", within),
        limit=limit,
    )


def asked(model: Model, *, output: str | None = None, **options: Any) -> Measures:
    """The question `measures`. A claim in a suite must be one that can fail."""
    result = measures(model, **options)
    if current_caller() == "suite" and result.at_least is None and result.at_most is None:
        raise InputError(f"a claim about a measure needs {option_name('at_least')} or {option_name('at_most')}")
    return result


def _bits(name: str, value: Number) -> Fraction:
    with located(option_name(name)):
        if (number := to_fraction(to_constant(value))) < 0:
            raise InputError("it cannot be negative")
    return number
