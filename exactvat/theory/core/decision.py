"""What every deciding function returns, and the one way in which each gets there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, Generic, Self, TypeVar

from exactvat.certificate.format import Certificate, Proof
from exactvat.errors import UndecidedError
from exactvat.exact.numbers.weights import Number
from exactvat.exact.parametric.loci import outside
from exactvat.exact.parametric.solver import is_rational, public
from exactvat.exact.work import DEFAULT_LIMIT, OutOfWorkError, Work
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.models_asked import Subject
from exactvat.theory.core.parameter_sets import Criterion, ParameterSet
from exactvat.wording import model_option, option, option_name, whole_number, written_point

Evidence = TypeVar("Evidence")
About = TypeVar("About", bound=Subject[Any])

NO_FAILING_POINT = "the claim fails for parameters in general, but at none of the admissible points that were tried"
ONLY_IRRATIONAL = "the claim fails at {}, but no rational such point was found, and a witness needs one"


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Finding(Generic[Evidence]):
    """One attempt at a question, over the field of the subject's weights. It fails if it has a witness."""

    proof: Callable[[], Proof]
    witness: Callable[[], Evidence] | None = None
    length: int = 0
    """The number of steps in the witness. Of several, the shortest is shown."""


class Result:
    """What every question returns. `print` gives its report, and it can be pickled.

    It is false if its claim fails, and true if that holds or if there was only something to compute. If a limit left
    the outcome unknown, `bool` raises `UndecidedError`, so that an `assert` cannot pass by accident.
    """

    def _why_unknown(self) -> str | None:
        """None if the outcome is known."""
        return None

    def _holds(self) -> bool:
        """Asked only if the outcome is known."""
        return True

    def __bool__(self) -> bool:
        if (reason := self._why_unknown()) is not None:
            raise UndecidedError(f"the outcome is unknown: {reason}")
        return self._holds()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


@dataclass(frozen=True, kw_only=True, eq=False)
class Decision(Result, Generic[Evidence]):
    """True if the claim holds and false if it fails. Asking that of an unknown verdict raises `UndecidedError`."""

    claim: str = field(repr=False)
    """What a certificate calls it if it holds. If it fails, "not-" comes first."""
    subject: Subject[Any] = field(repr=False)
    verdict: Verdict
    witness: Evidence | None = None
    point: dict[str, Fraction] = field(default_factory=dict, repr=False)
    """The values of the parameters at which the witness was found."""
    reason: str | None = None
    """Why the verdict is unknown."""
    rests_on_solver: bool = field(default=False, repr=False)
    """Whether it holds only on z3's word that no admissible point breaks it. Its certificate is then conditional."""
    prove: Callable[[], Proof] = field(default=dict, repr=False)
    limit: int = field(default=DEFAULT_LIMIT, repr=False)
    criterion: Callable[[Any, Work], Criterion] | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls, claim: str, subject: About, attempt: Callable[[About, Work], Finding[Evidence]], limit: int, **more: Any
    ) -> Self:
        unknown = cls(claim=claim, subject=subject, verdict=Verdict.UNKNOWN, limit=limit, **more)
        try:
            with limited(limit) as work:
                return unknown._decided(attempt, work)
        except UndecidedError as error:
            return replace(unknown, reason=str(error))

    def _decided(self, attempt: Callable[[Any, Work], Finding[Evidence]], work: Work) -> Self:
        """What holds for rational functions holds at every admissible point. What fails for them needs a point."""
        subject, _ = self.subject, self.subject.admissible_point
        if (general := attempt(subject, work)).witness is None:
            return replace(self, verdict=Verdict.HOLDS, prove=general.proof)
        failures = [] if subject.parameters else [(general, subject)]
        for instance in subject.instances() if subject.parameters else ():
            if (found := attempt(instance, work)).witness:
                failures.append((found, instance))
                if found.length <= general.length:  # a special point may hide the shortest witness
                    break
        if not failures:
            if self.criterion is None:
                raise UndecidedError(f"{NO_FAILING_POINT}; fix the parameters with {model_option('set')}")
            criterion = self.criterion(subject, work)
            cases = ParameterSet.where(criterion.test, subject.region, work).locus.cases
            if (point := subject.region.find(*map(outside, cases))) is None:
                return replace(self, verdict=Verdict.HOLDS, prove=lambda: criterion.proof(cases), rests_on_solver=True)
            if not is_rational(point):
                raise UndecidedError(ONLY_IRRATIONAL.format(written_point(public(point))))
            failures = [(attempt(instance := subject.at(point), work), instance)]
        found, instance = min(failures, key=lambda failure: failure[0].length)
        if found.witness is None:
            raise UndecidedError(f"{NO_FAILING_POINT}, though z3 says otherwise")
        return replace(
            self, verdict=Verdict.FAILS, witness=found.witness(), point=instance.public_point, prove=found.proof
        )

    @cached_property
    def condition(self) -> ParameterSet | None:
        """If it fails and has parameters: exactly where it holds. Raises `UndecidedError` at a limit."""
        if self.criterion is None or not self.point:
            return None
        with limited(self.limit) as work:
            return ParameterSet.where(self.criterion(self.subject, work).test, self.subject.region, work)

    @property
    def holds_iff(self) -> list[Number] | None:
        """Sympy polynomials whose common admissible zeros are `condition`."""
        return None if self.condition is None else self.condition.polynomials

    def _why_unknown(self) -> str | None:
        return str(self.reason) if self.verdict is Verdict.UNKNOWN else None

    def _holds(self) -> bool:
        return self.verdict is Verdict.HOLDS

    def __getstate__(self) -> dict[str, Any]:
        """`prove` is a closure over the search, which cannot be pickled. The proof that it gives can."""
        return vars(self) | {"prove": partial(dict, self.prove())}

    @cached_property
    def certificate(self) -> Certificate:
        """The proof of the verdict, yes or no, made when first asked for."""
        if self:
            return self.subject.certificate(self.claim, self.subject.admissible_point, self.prove())
        return self.subject.certificate(f"not-{self.claim}", self.point, self.prove())

    @property
    def notes(self) -> list[str]:
        return []

    def question(self) -> str:
        """The claim as a clause that can follow "whether"."""
        raise NotImplementedError

    def explanation(self) -> tuple[str, Iterable[str]]:
        """The start of the first line of a verdict that is known, and the lines after it."""
        raise NotImplementedError

    def __str__(self) -> str:
        body: Iterable[str]
        if self.verdict is Verdict.UNKNOWN:
            headline, body = f"Unknown: it is not decided whether {self.question()}", [f"Reason: {self.reason}."]
        else:
            headline, body = self.explanation()
            headline += f" when {written_point(self.point)}" if self.point else caveats.everywhere(self.subject)
            headline += ", on z3's word alone" * self.rests_on_solver
            try:
                body = [*body, "", self.condition.sentence()] if self.condition else body
            except UndecidedError as error:
                body = [*body, "", f"Where exactly it holds is unknown: {error}."]
        return layout.report(headline, caveats.qualifiers(self.subject), body, self.notes)


def out_of_work(limit: int) -> str:
    return f"the limit of {limit:,} units of work was reached; raise it with {option('limit')}"


@contextmanager
def limited(limit: int) -> Iterator[Work]:
    """For a construction, which has no verdict to call unknown and so raises `UndecidedError`."""
    whole_number(option_name("limit"), limit)
    try:
        yield Work(limit)
    except OutOfWorkError:
        raise UndecidedError(out_of_work(limit)) from None
