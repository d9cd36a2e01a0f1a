"""Value: the expected total reward of the best agent, or of a given one."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from exactvat.certificate.format import Certificate, Proof
from exactvat.errors import InputError, located
from exactvat.exact.graphs.directions import items
from exactvat.exact.numbers.weights import Number, to_fraction
from exactvat.exact.planning import Plan, Planner
from exactvat.exact.work import DEFAULT_LIMIT, DISTANCE_LIMIT, Work
from exactvat.model.base import Model
from exactvat.model.building.python_numbers import to_constant, to_rational
from exactvat.model.names import parts_of
from exactvat.model.systems.agents import AgentLike
from exactvat.model.transducer import Transducer
from exactvat.model.world.base import World
from exactvat.theory.agents.certified_interval import Interval, between
from exactvat.theory.agents.policies import Node, Policy
from exactvat.theory.agents.setting import Setting
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.decision import limited
from exactvat.theory.core.models_asked import Subject
from exactvat.wording import current_caller, option_name


@dataclass(frozen=True, kw_only=True, eq=False)
class Value(Interval):
    """Certified bounds on an expected total reward, which are equal if it is known exactly."""

    at_least: Fraction | None = None
    setting: Setting = field(repr=False)
    plan: Plan = field(repr=False)

    @property
    def subject(self) -> Subject[Model]:
        return self.setting.subject

    @property
    def policy(self) -> Policy | None:
        """It gets `lower`, and is an agent itself. None if the question was about a given agent."""
        return None if self.setting.agent else self._policy

    @cached_property
    def _policy(self) -> Policy:
        model = self.setting.models[0]
        nodes = (
            Node(model.actions[action], {model._letter(letter)[1]: to for letter, to in branches.items()})
            for action, branches in self.plan.policy
        )
        return Policy(tuple(nodes), model.actions[0], {"left": "stop", "right": "stop"})

    @property
    def _threshold(self) -> tuple[str, Fraction | None]:
        return super()._threshold if self.at_least is None else ("at least", self.at_least)

    @cached_property
    def certificate(self) -> Certificate:
        """The proof of the bounds, and of the verdict if that is known."""
        actions, (claim, asked) = self.setting.models[0].actions, self._claimed("value")
        proof: Proof = {
            "lower": str(to_rational(self.lower)),
            "upper": str(to_rational(self.upper)),
            "policy": self._policy.document(),
            "beliefs": [
                [left, [[s, str(to_rational(x))] for s, x in items(belief)], [actions[a] for a in overrated]]
                for left, belief, overrated in self.plan.looked_ahead
            ],
        }
        return self.setting.certificate(claim, asked | proof)

    @property
    def notes(self) -> list[str]:
        world, notes = self.subject.model, self._limit_notes()
        if not any(parts_of(output)[1] for output in world.outputs):
            notes.append(f"{self.subject.labels[0]} gives no rewards within these steps.")
        if world.discount not in (None, 1):
            notes.append(f"Rewards are not discounted, though the source has the discount {world.discount}.")
        return notes

    def __str__(self) -> str:
        whose = f"expected total reward of {self.setting.who}" if self.setting.agent else "best expected total reward"
        finding = f"within {caveats.steps_covered(self.subject, self.horizon)}, the {whose} in {self.subject.labels[0]}"
        body = self._attained_by("This policy", self.policy.lines()) if self.policy and self.horizon else []
        headline = self._headline(f"{finding} is {between(self.lower, self.upper)}")
        return layout.report(headline, self.setting.qualifiers, body, self.notes)


def value(
    model: Model | World,
    horizon: int,
    *,
    agent: AgentLike | None = None,
    at_most: Number | None = None,
    at_least: Number | None = None,
    limit: int = DISTANCE_LIMIT,
) -> Value:
    """The greatest expected sum of rewards, over all agents that see only outputs; or that of one agent.

    Rewards are not discounted. A world that is not listed is explored only for `horizon` steps.

    Args:
        model: An ordinary transducer without parameters, or a world.
        horizon: How many steps an agent takes. A reset is one of them.
        agent: Ask about this agent alone, which is a transducer or a function as for `closed`. Its value is exact.
        at_most, at_least: With one of these thresholds, the result has a verdict.
        limit: Units of work before it settles for an interval.

    Cost: an agent's value is linear in the horizon and its pairs of states. The exact optimum may be exponential in it.
    Reference: Kaelbling, Littman and Cassandra, "Planning and acting in partially observable stochastic domains".

    >>> from exactvat import Rewarded, Transducer
    >>> def step(coin, action):
    ...     if action == "peek":
    ...         return {(Rewarded(coin, -1), coin): 1}
    ...     return {(Rewarded("bet", 4 if action == coin else -4), side): "1/2" for side in "HT"}
    >>> game = Transducer.from_function(step, {"H": "1/2", "T": "1/2"}, ["peek", "H", "T"])
    >>> best = value(game, horizon=2)
    >>> best.lower, best.exact, best.policy([])
    (Fraction(3, 1), True, 'peek')
    >>> value(game, horizon=2, agent=lambda history: "peek").lower
    Fraction(-2, 1)
    """
    if at_most is not None and at_least is not None:
        raise InputError(f"give {option_name('at_most')} or {option_name('at_least')}, not both")
    most, least = _number("at_most", at_most), _number("at_least", at_least)
    if current_caller() == "suite" and most is None and least is None:
        raise InputError(f"a claim about a value needs {option_name('at_least')} or {option_name('at_most')}")
    setting = Setting.within([model], horizon, limit, agent)
    plan = _plan(setting.models[0], int(horizon), limit)
    ends: dict[str, Any] = {"lower": to_fraction(plan.lower), "upper": to_fraction(plan.upper)}
    return Value(**ends, horizon=int(horizon), at_most=most, at_least=least, limit=limit, setting=setting, plan=plan)


def _number(name: str, number: Number | None) -> Fraction | None:
    with located(option_name(name)):
        return None if number is None else to_fraction(to_constant(number))


def _plan(model: Transducer, horizon: int, limit: int) -> Plan:
    rewards = [to_rational(parts_of(output)[1]) for _, output in model._word(range(model._graph.letters))]
    with limited(max(limit, DEFAULT_LIMIT)) as work:  # a lower limit is meant for narrowing the interval
        planner = Planner(model._graph, model._letter_action.tolist(), rewards, horizon, work)
    return planner.plan(Work(limit))
