"""Equivalence and distance for one agent. Each is the usual question, asked of the worlds with the agent in them."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, cast

from exactvat.certificate.format import Certificate, word_proof
from exactvat.errors import InputError, UndecidedError
from exactvat.exact.numbers.weights import to_number
from exactvat.exact.work import DEFAULT_LIMIT, Work
from exactvat.model.base import Model, checked_step
from exactvat.model.building.python_numbers import to_rational
from exactvat.model.names import NO_ACTION, Output
from exactvat.model.native.document import written_output
from exactvat.model.systems.agents import AgentLike, is_function
from exactvat.model.systems.operators import exchange
from exactvat.model.transducer import LISTED_AT_ONCE, MAX_STATES
from exactvat.model.world.base import World
from exactvat.model.world.explorer import UNLIMITED
from exactvat.theory.agents.certified_interval import between
from exactvat.theory.agents.distance import Distance, distance
from exactvat.theory.agents.policies import Guess, Node, Policy
from exactvat.theory.agents.setting import Setting, fields_of, with_time_limits
from exactvat.theory.comparison.listed_equivalence import Equivalence, Witness, of_listed
from exactvat.theory.comparison.name_matching import Matching
from exactvat.theory.comparison.pair import Pair
from exactvat.theory.comparison.unlisted import explorer_of, program_of
from exactvat.theory.comparison.witness_details import Runs
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.decision import Result, Verdict
from exactvat.theory.core.parameter_sets import ParameterSet
from exactvat.wording import option

MOST_STEPS_UNASKED, SHARE_OF_WORK_UNASKED = 1_024, 10
"""Without a horizon, runs that never close are followed no further than this."""


@dataclass(frozen=True)
class AgentWitness(Witness):
    """A run of the agent. `left` and `right` are the probabilities of its outputs, given its actions."""

    chosen: Fraction
    """The probability that the agent takes these actions, given these outputs."""


@dataclass(frozen=True, kw_only=True, eq=False)
class AgentEquivalence(Equivalence):
    """Whether one agent's runs have the same law in two worlds. It says nothing of other agents."""

    setting: Setting = field(repr=False)
    closed: Equivalence = field(repr=False)
    """About the worlds with the agent in them or, if it is for all agents, about the worlds themselves."""

    @cached_property
    def bisimilar(self) -> None:
        return None

    @cached_property
    def condition(self) -> ParameterSet | None:
        """Only if the runs are followed as far as the question goes."""
        is_whole = self.closed.subject.horizon in (None, self.subject.horizon)
        return self.closed.condition if is_whole else None

    @cached_property
    def certificate(self) -> Certificate:
        if self.shorter is not None:
            return self.shorter.certificate
        claim = "equivalent" if self.subject.horizon is None else "equivalent-through"
        horizon = {} if self.subject.horizon is None else {"horizon": self.subject.horizon}
        if not self and (witness := self.witness):
            proof = horizon | word_proof(witness.word, witness.left, witness.right)
            return self.setting.certificate(f"not-{claim}", proof, self.point, on_products=False)
        on_products = self.closed.subject.left is self.setting.models[0]
        point = self.closed.subject.admissible_point
        return self.setting.certificate(claim, self.closed.prove(), point, on_products=on_products)

    @property
    def notes(self) -> list[str]:
        return [*super().notes, *self.setting.notes]

    def question(self) -> str:
        return f"{' and '.join(self.subject.labels)} are equivalent for {self.setting.who}{self._within()}"

    def explanation(self) -> tuple[str, Iterable[str]]:
        (left, right), who = self.subject.labels, self.setting.who
        if not isinstance(witness := self.witness, AgentWitness):
            headline = f"Equivalent for one agent: {who} cannot tell {left} from {right}{self._within()}"
            return headline, ["This says nothing of other agents."]
        steps = caveats.steps_covered(self.subject, len(witness.word))
        chance = f"If it sees these outputs, it takes these actions with probability {layout.brief(witness.chosen)}."
        lines = [*super().explanation()[1], "", chance]
        return f"Not equivalent for one agent: {who} can tell {left} from {right} in {steps}", lines

    def __str__(self) -> str:
        first, newline, rest = super().__str__().partition("\n")
        return ", ".join([first.removesuffix("."), *self.setting.agent_qualifiers]) + "." + newline + rest


def equivalent_for(
    agent: AgentLike, worlds: Sequence[Model], horizon: int | None, limit: int, matching: Matching
) -> AgentEquivalence:
    """Runs that may never close are followed twice as far in each round."""
    goal, held = math.inf if horizon is None else horizon, None
    worlds = with_time_limits(worlds, horizon)
    is_open = is_function(agent) or any(not isinstance(x, Model) or explorer_of(x) for x in (*worlds, agent))
    allowance = max(limit, DEFAULT_LIMIT // 1_000) // (SHARE_OF_WORK_UNASKED if is_open and horizon is None else 1)
    steps = min(goal, 1) if is_open else goal
    if is_function(agent) and horizon is None:  # then only a proof about the whole worlds can hold for ever
        worlds = list(map(_listed_if_small, worlds))
    while True:
        try:
            found = _compared(Setting.of(worlds, steps, allowance, agent, matching), worlds, steps, horizon, limit)
        except UndecidedError as error:
            if held is None:
                raise
            return _unknown(held, horizon, str(error))
        if found.verdict is Verdict.UNKNOWN:
            return _unknown(held, horizon, str(found.reason)) if held else found
        if found.witness or found.subject.horizon == horizon:
            return found
        if held is None and horizon is None and (for_all := _for_all_agents(found, limit)) is not None:
            return for_all
        if horizon is None and steps >= MOST_STEPS_UNASKED:
            return _unknown(found, horizon, "the agent's runs do not close")
        held, steps = found, min(2 * steps, goal)


def _listed_if_small(world: Model) -> Model:
    if (explorer := explorer_of(world)) is None or program_of(world) or explorer.world._least_states() > MAX_STATES:
        return world
    with contextlib.suppress(InputError, UndecidedError):  # the agent may never get to what cannot be explored
        Work(UNLIMITED).attempt(LISTED_AT_ONCE, explorer.explore)
    return world._unchecked() if explorer.closed else world


def _compared(
    setting: Setting, worlds: Sequence[Model], steps: float, horizon: int | None, limit: int
) -> AgentEquivalence:
    through = horizon if all(product.is_whole for product in setting.products) else int(steps)
    closed = of_listed(replace(Pair.matching(*setting.models), horizon=through), limit)
    pair = replace(cast(Pair, setting.subject), horizon=horizon if closed.witness else through)
    shared = {
        key: getattr(closed, key) for key in ("claim", "verdict", "point", "reason", "rests_on_solver", "criterion")
    }
    result = AgentEquivalence(subject=pair, setting=setting, closed=closed, limit=limit, **shared)
    if (found := closed.witness) is None:
        return result
    exchanges = setting.exchanges
    word = tuple(exchanges[output] for _, output in found.word)
    point = {name: to_rational(x) for name, x in found.point.items()}
    left, right = (to_number(model._fixed_at(point)._weight_of(word)) for model in pair.models)
    witness = AgentWitness(word, left, right, found.point, found.shortest, (found.left + found.right) / (left + right))
    as_run = replace(pair, models=tuple(setting.parts))
    return replace(
        result, witness=witness, runs=Runs.of(worlds, as_run, word) if all(map(program_of, worlds)) else None
    )


def _for_all_agents(found: AgentEquivalence, limit: int) -> AgentEquivalence | None:
    """What no agent can tell apart, this one cannot, however long it remembers."""
    pair = replace(found.subject, horizon=None)
    if any(model.provenance.unexplored for model in pair.models) or found.closed.subject.parameters:
        return None
    worlds = of_listed(pair, limit)
    return replace(found, subject=pair, closed=worlds) if worlds.verdict is Verdict.HOLDS else None


def _unknown(held: AgentEquivalence, horizon: int | None, reason: str) -> AgentEquivalence:
    checked = cast(int, held.checked_length)
    hints = (
        f"It cannot tell them apart within {caveats.steps_covered(held.subject, checked)}, which is proved.",
        f"To ask only about so many steps, give {option('horizon', checked)}.",
    )
    pair = replace(held.subject, horizon=horizon)
    return replace(held, subject=pair, verdict=Verdict.UNKNOWN, reason=reason, shorter=held, hints=hints)


@dataclass(frozen=True)
class Observer(Result):
    """It watches the agent's actions and outputs, and guesses which world they came from."""

    closed: Policy = field(repr=False)
    exchanges: Mapping[Output, tuple[str, Output]] = field(repr=False)

    def guess(self, history: Iterable[tuple[object, object]]) -> Guess | None:
        """None while it still wants to watch."""
        steps = (cast(tuple[str, Output], checked_step(step)) for step in history)
        return self.closed.guess((NO_ACTION, exchange(*step)) for step in steps)

    def _nodes(self) -> list[list[tuple[str, Output, Any]]]:
        rows = (node.branches.items() for node in self.closed.nodes)
        return [[(*self.exchanges[y], to) for y, to in row if y in self.exchanges] for row in rows]

    def document(self) -> list[Any]:
        """Each node lists an action, an output, and the next node or the guess. Any other step means "right"."""
        return [[[action, written_output(y), to] for action, y, to in row] for row in self._nodes()]

    def lines(self) -> list[str]:
        nodes = (Node("watch", {layout.inline(((a, y),)): to for a, y, to in row}) for row in self._nodes())
        return replace(self.closed, nodes=tuple(nodes)).lines()

    def __str__(self) -> str:
        return "\n".join(self.lines())


@dataclass(frozen=True, kw_only=True, eq=False)
class AgentDistance(Distance):
    """The total variation between one agent's runs in two worlds. It says nothing of other agents."""

    setting: Setting = field(repr=False)
    closed: Distance = field(repr=False)

    @property
    def notes(self) -> list[str]:
        return [*super().notes, *self.setting.notes]

    @cached_property
    def policy(self) -> Observer:  # type: ignore[override]
        left, right = self.subject.labels
        endings: dict[Guess, str] = {"left": f"guess {left}", "right": f"guess {right}"}
        return Observer(replace(self.closed.policy, endings=endings), self.setting.exchanges)

    @cached_property
    def certificate(self) -> Certificate:
        return self.setting.certificate(self.closed.certificate["claim"], self.closed.certificate["proof"])

    def __str__(self) -> str:
        (left, right), steps = self.subject.labels, caveats.steps_covered(self.subject, self.horizon)
        finding = f"for {self.setting.who} alone, within {steps}, the distance between {left} and {right}"
        body = ["The probability of no event in its actions and outputs differs by more. Other agents may notice more."]
        if self.upper and self.return_gap is not None:
            body += [f"Its expected total reward differs by {layout.outwards(0, self.return_gap)[1]} at most."]
        if self.lower:
            body += self._attained_by("This way to guess from its run", self.policy.lines())
        headline = self._headline(f"{finding} is {between(self.lower, self.upper)}")
        return layout.report(headline, self.setting.qualifiers, body, self.notes)


def distance_for(
    agent: AgentLike, worlds: Sequence[Model | World], horizon: int, limit: int, matching: Matching, **options: Any
) -> AgentDistance:
    setting = Setting.within(worlds, horizon, limit, agent, matching)
    closed = distance(setting.models[0], setting.models[1], horizon, limit=limit, **options)
    return AgentDistance(**fields_of(closed, subject=setting.subject), setting=setting, closed=closed)
