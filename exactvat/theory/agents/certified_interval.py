"""What every result that bounds a number shares: its two ends, and the verdict on a threshold."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

from exactvat.certificate.format import Certificate, Proof
from exactvat.errors import InputError, located, quoted
from exactvat.exact.advantage.game import horizons_up_to
from exactvat.exact.numbers.weights import Number, to_fraction
from exactvat.model.base import Model
from exactvat.model.building.python_numbers import to_constant, to_rational
from exactvat.theory.agents.advantages import Advantage
from exactvat.theory.core import layout
from exactvat.theory.core.decision import Result, Verdict, out_of_work
from exactvat.theory.core.models_asked import Subject
from exactvat.wording import option_name


@dataclass(frozen=True, kw_only=True, eq=False)
class Interval(Result):
    """Certified bounds, which are equal if the number is known exactly. With a threshold, it has a verdict too."""

    lower: Fraction
    upper: Fraction
    horizon: int
    at_most: Fraction | None = None
    limit: int = field(repr=False)

    @property
    def exact(self) -> bool:
        return self.lower == self.upper

    @property
    def decisive(self) -> tuple[Fraction, Fraction]:
        """The bounds that the threshold is compared with."""
        return self.lower, self.upper

    @property
    def _threshold(self) -> tuple[str, Fraction | None]:
        return "at most", self.at_most

    @property
    def verdict(self) -> Verdict | None:
        relation, bound = self._threshold
        if bound is None:
            return None
        holds = [end <= bound if relation == "at most" else end >= bound for end in self.decisive]
        return Verdict.HOLDS if all(holds) else Verdict.UNKNOWN if any(holds) else Verdict.FAILS

    @property
    def reason(self) -> str | None:
        """Why the verdict is unknown."""
        return out_of_work(self.limit) if self.verdict is Verdict.UNKNOWN else None

    def _why_unknown(self) -> str | None:
        return self.reason

    def _holds(self) -> bool:
        if self.verdict is None:
            raise InputError("a number is neither true nor false; compare .lower and .upper, or give at_most")
        return self.verdict is Verdict.HOLDS

    def _claimed(self, quantity: str) -> tuple[str, Proof]:
        """A certificate's claim, and the keys that say what was asked."""
        if self.verdict not in (Verdict.HOLDS, Verdict.FAILS):
            return quantity, {"horizon": self.horizon}
        relation, bound = self._threshold
        claim = f"{'' if self else 'not-'}{quantity}-{relation.replace(' ', '-')}"
        return claim, {"horizon": self.horizon, "bound": str(to_rational(bound))}

    def _headline(self, finding: str) -> str:
        relation, bound = self._threshold
        if self.verdict is not None:
            opposite = "more than" if relation == "at most" else "less than"
            opening = {Verdict.HOLDS: relation, Verdict.FAILS: opposite, Verdict.UNKNOWN: f"unknown whether {relation}"}
            finding = f"{opening[self.verdict]} {layout.brief(bound)}: {finding}"
        return finding[0].upper() + finding[1:]

    def _attained_by(self, subject: str, lines: Iterable[str]) -> list[str]:
        return ["", f"{subject} attains {'it' if self.exact else 'the lower bound'}:", *(f"  {x}" for x in lines)]

    def _limit_notes(self) -> list[str]:
        if self.verdict in (Verdict.HOLDS, Verdict.FAILS) or self.exact:
            return []
        return [f"The bounds narrow with more work: {out_of_work(self.limit)}."]


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimate(Interval):
    """Bounds on an agent's best advantage, for each number of steps up to the horizon."""

    quantity: ClassVar[str]

    subject: Subject[Model] = field(repr=False)
    advantage: Advantage = field(repr=False)

    @classmethod
    def _of(cls, advantage: Advantage, **others: Any) -> Self:
        lower, upper = advantage.interval
        return cls(lower=lower, upper=upper, horizon=advantage.game.horizon, advantage=advantage, **others)

    @cached_property
    def by_horizon(self) -> list[tuple[Fraction, Fraction]]:
        """Bounds within each of `horizons`. The certificate covers the last."""
        return self.advantage.by_horizon()

    @property
    def horizons(self) -> Sequence[int]:
        """0, 1, ... up to the horizon or, if that is over 100,000, ever fewer of those."""
        return horizons_up_to(self.horizon)

    def _facts(self) -> dict[str, Any]:
        return {"horizons": list(self.horizons)} if len(self.horizons) <= self.horizon else {}

    def _proof(self) -> tuple[str, Proof]:
        raise NotImplementedError

    def _further_proof(self) -> Proof:
        """What only the result's own certificate has, and not one that rests on these bounds."""
        return {}

    @cached_property
    def certificate(self) -> Certificate:
        """The proof of the bounds, and of the verdict if that is known."""
        quantity, proof = self._proof()
        claim, asked = self._claimed(quantity)
        return self.subject.certificate(claim, {}, asked | proof | self._further_proof())


def checked_probability(name: str, value: Number) -> Fraction:
    with located(option_name(name)):
        if not 0 <= (number := to_constant(value)) <= 1:
            raise InputError(f"{quoted(str(value))} is not between 0 and 1")
    return to_fraction(number)


def between(lower: Fraction, upper: Fraction) -> str:
    if lower != upper:
        return "between {} and {}".format(*layout.outwards(lower, upper))
    return f"exactly {layout.both_forms(lower)}" if len(str(to_rational(lower))) < 40 else layout.brief(lower)
