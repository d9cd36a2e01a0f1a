"""Distance: how much the best adaptive agent can notice within a number of steps."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, Unpack

from exactvat.certificate.format import Certificate, Proof
from exactvat.errors import InputError, quoted
from exactvat.exact.advantage.game import LONGEST_HORIZON, LONGEST_LISTED
from exactvat.exact.numbers.weights import Number
from exactvat.exact.work import DISTANCE_LIMIT
from exactvat.model.base import Model
from exactvat.model.building.python_numbers import to_rational
from exactvat.model.systems.agents import AgentLike
from exactvat.theory.agents.advantages import Advantage
from exactvat.theory.agents.certified_interval import Estimate, between, checked_probability
from exactvat.theory.agents.episodes import Episodes, episodes, return_range
from exactvat.theory.agents.policies import Policy
from exactvat.theory.comparison.name_matching import Matching, systems_to_compare
from exactvat.theory.comparison.pair import Pair
from exactvat.theory.comparison.unlisted import as_model, listed_within
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.decision import Verdict
from exactvat.wording import counted, option_name, whole_number


@dataclass(frozen=True, kw_only=True, eq=False)
class Distance(Estimate):
    """Bounds on the best advantage of any agent, with the `policy` that attains the lower one."""

    quantity = "distance"

    confidence: Fraction = field(repr=False)
    fitted: dict[str, Fraction] = field(default_factory=dict, repr=False)
    """If one model had parameters: the closest values that were found. All else is about the model with these."""

    @cached_property
    def policy(self) -> Policy:
        """It guesses "left" more often in the left model than in the right, by `lower` at least."""
        left, right = self.subject.labels
        return self.advantage.policy({"left": f"guess {left}", "right": f"guess {right}"})

    @cached_property
    def _episodes(self) -> tuple[Episodes, Proof | None]:
        return episodes(self.advantage, self.confidence)

    @property
    def episodes(self) -> Episodes:
        return self._episodes[0]

    def _further_proof(self) -> Proof:
        return {"episodes": proof} if (proof := self._episodes[1]) else {}

    @cached_property
    def return_gap(self) -> Fraction | None:
        """No agent's expected total reward differs by more between the models. None if neither gives rewards."""
        spread = return_range(self.advantage.pair, self.horizon)
        return None if spread is None else spread * self.upper

    @property
    def notes(self) -> list[str]:
        searched = ["The values come from a local search, so others may be closer."] * bool(self.fitted and self.upper)
        info = caveats.info_note(self.subject) if self.upper else ()
        return [*self._limit_notes(), *searched, *caveats.pair_notes(self.subject), *info]

    def _facts(self) -> dict[str, Any]:
        return super()._facts() | ({"fitted": self.fitted} if self.fitted else {})

    def _steps(self) -> str:
        return caveats.steps_covered(self.subject, self.horizon)

    def _proof(self) -> tuple[str, Proof]:
        return "distance", {"distance": self.advantage.proof(self.policy)}

    def __str__(self) -> str:
        (left, right), steps = self.subject.labels, self._steps()
        finding = f"within {steps}, the distance between {left} and {right} is {between(self.lower, self.upper)}"
        finding = f"at the closest values found, {finding}" if self.fitted else finding
        body = [] if self.upper else ["No agent has any advantage in telling them apart."]
        if self.upper:
            body += ["No agent can make the probability of any event in its actions and outputs differ by more."]
            body += [self._episodes_sentence()]
        if self.upper and self.return_gap is not None:
            body += [f"Any agent's expected total reward differs by {layout.outwards(0, self.return_gap)[1]} at most."]
        if self.lower:
            body += self._attained_by("This policy", self.policy.lines())
        return layout.report(self._headline(finding), caveats.qualifiers(self.subject), body, self.notes)

    def _episodes_sentence(self) -> str:
        found, goal = self.episodes, f"To name the model with confidence {layout.brief(self.confidence)}"
        if found.necessary is None:
            return f"{goal}, no number of episodes is enough."
        enough = "" if found.sufficient is None else f", and the policy needs {found.sufficient:,} at most"
        return f"{goal}, any agent needs {counted(found.necessary, 'episode')} at least{enough}."


@dataclass(frozen=True, kw_only=True, eq=False)
class SafeSteps(Distance):
    """For how many steps the distance is proved to be at most `at_most`. Its `horizon` and bounds are for that many.

    No horizon was claimed, so it has a verdict only if the bound holds for every one.
    """

    safe_steps: int | Literal["infinite"]

    @property
    def verdict(self) -> Verdict | None:
        return Verdict.HOLDS if self.safe_steps == "infinite" else None

    def _holds(self) -> bool:
        if self.verdict is None:
            raise InputError("a number of steps is neither true nor false; compare .safe_steps, or give a horizon")
        return True

    @cached_property
    def certificate(self) -> Certificate:
        head = {"horizon": self.safe_steps, "bound": str(to_rational(self.at_most))}
        return self.subject.certificate("distance-at-most", {}, head | self._proof()[1])

    @cached_property
    def return_gap(self) -> Fraction | None:
        return None if self.verdict and self.upper else super().return_gap  # an endless total has no range

    def _facts(self) -> dict[str, Any]:
        return super()._facts() | {"safe_steps": self.safe_steps, "at_most": self.at_most}

    def _steps(self) -> str:
        return "any number of steps" if self.verdict else super()._steps()

    def _headline(self, finding: str) -> str:
        steps = "ever" if self.verdict else counted(self.horizon, "step")
        return f"At most {layout.brief(self.at_most)} for {steps}: {finding}"

    def _limit_notes(self) -> list[str]:
        return [] if self.verdict else ["The bound is proved for so many steps. It may hold for more."]


def distance(
    left: Model,
    right: Model,
    horizon: int | None = None,
    *,
    agent: AgentLike | None = None,
    at_most: Number | None = None,
    confidence: Number = "19/20",
    limit: int = DISTANCE_LIMIT,
    **matching: Unpack[Matching],
) -> Distance:
    """The largest total variation between two models' laws of actions and outputs, over all agents that adapt.

    It bounds the change in the probability of any event that an agent sees, and says nothing of hidden states. That
    of two systems is bounded from their parts.

    Args:
        left: An ordinary transducer. If one of the two has parameters, it is given the closest values that are found.
        right: The model to compare it with.
        horizon: How many steps an agent takes, up to 10¹⁸. A reset is one of them.
        agent: Ask about this agent alone, which is a transducer or a function as for `closed`.
        at_most: With this threshold, the result has a verdict or, without a horizon, its `safe_steps`.
        confidence: With which `episodes` are to name the right model.
        limit: Units of work before it settles for an interval.
        matching: `match`, `rename` and `shared_actions` say how the two models' names correspond.

    Cost: the exact value may need work exponential in the horizon. The first bounds take a pass over the transitions
    for each step, or a few passes for any horizon.

    >>> from exactvat import zoo
    >>> result = distance(zoo.tiger(), zoo.tiger(hearing="4/5"), horizon=3)
    >>> result.lower, result.upper, result.policy([])
    (Fraction(39, 400), Fraction(39, 400), 'listen')
    >>> bool(distance(zoo.tiger(), zoo.tiger(hearing="4/5"), horizon=3, at_most=0.1))
    True
    >>> distance(zoo.tiger(), zoo.tiger(hearing="4/5"), at_most=0.1, limit=10**6).safe_steps
    3
    """
    if agent is not None:
        from exactvat.theory.agents.one_agent import distance_for

        if horizon is None:
            raise InputError(f"the distance for one agent needs {option_name('horizon')}")
        return distance_for(agent, (left, right), horizon, limit, matching, at_most=at_most, confidence=confidence)
    whole_number(option_name("limit"), limit)
    bound = None if at_most is None else checked_probability("at_most", at_most)
    if 2 * (level := checked_probability("confidence", confidence)) <= 1:
        raise InputError(f"{option_name('confidence')}: a blind guess has 1/2, so {quoted(str(confidence))} is too low")
    models = as_model(left), as_model(right)
    if horizon is None:
        if bound is None:
            raise InputError(f"give {option_name('horizon')}, or {option_name('at_most')} to find how long that holds")
        return _safe_steps(models, limit, bound, level, matching)
    whole_number(option_name("horizon"), horizon)
    as_wholes = functools.partial(
        distance_as_wholes, horizon=(steps := int(horizon)), confidence=level, matching=matching
    )
    if systems := systems_to_compare(*models, matching):
        from exactvat.theory.systems.distance import distance_of_systems

        if steps <= LONGEST_LISTED:
            return distance_of_systems(systems, steps, bound, limit, as_wholes)
    listed = listed_within(models, steps, limit)  # or else asking for a world's parameters would list all of it
    if bound is None and sum(bool(model.parameters) for model in listed) == 1:
        from exactvat.theory.agents.fitting import closest_values

        values = closest_values(Pair.matching(*listed, **matching), steps, limit)
        fitted = [model.substitute(values) if model.parameters else model for model in listed]
        return replace(as_wholes(fitted, limit), fitted=values)
    return as_wholes(listed, limit, bound)


def _safe_steps(models: Sequence[Model], limit: int, bound: Fraction, level: Fraction, matching: Matching) -> SafeSteps:
    pair = Pair.matching(*listed_within(models, LONGEST_HORIZON, limit), **matching)
    steps, advantage = Advantage.while_at_most(pair, limit, bound)
    safe_steps = "infinite" if steps is None else steps
    return SafeSteps._of(advantage, at_most=bound, subject=pair, limit=limit, confidence=level, safe_steps=safe_steps)


def distance_as_wholes(
    models: Sequence[Model],
    limit: int,
    at_most: Fraction | None = None,
    *,
    horizon: int,
    matching: Matching,
    confidence: Fraction = Fraction(19, 20),
) -> Distance:
    """Without a look at the parts of a system."""
    pair = Pair.matching(*listed_within(models, horizon, limit), **matching)
    advantage = Advantage.of(pair, horizon, limit, at_most)
    return Distance._of(advantage, at_most=at_most, subject=pair, limit=limit, confidence=confidence)
